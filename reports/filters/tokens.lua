-- Users' text arrives as QX<hex of UTF-8>XQ; see modeldossier/report/text.py.

local TOKEN = "QX(%x+)XQ"
local tokens = {}

local function byte(hex) return string.char(tonumber(hex, 16)) end

function tokens.found(text) return text:find(TOKEN) ~= nil end

function tokens.decode(text)
  return (text:gsub(TOKEN, function(hex) return (hex:gsub("..", byte)) end))
end

function tokens.xml(text)
  return (text:gsub('[&<>"]', { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;" }))
end

return tokens
