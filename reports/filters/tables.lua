-- Reads a pipe table, and shares the page's width among its columns.
-- A cell is plain text, or [text]{.style} with a style from `tables.styles`.

local tokens = require("./tokens")
local tables = {}

tables.styles = {
  key = { ink = "52606D" },
  muted = { ink = "616E7C" },
  supported = { fill = "CFE5F3", bold = true },
  shared = { fill = "E6F1F9" },
  unstable = { fill = "FCEBC8" },
  not_detected = { ink = "616E7C" },
  alert = { fill = "F9DCC8", bold = true },
  top1 = { fill = "0072B2", ink = "FFFFFF", bold = true },
  top3 = { fill = "8FC1E0" },
  top5 = { fill = "C7E0F0" },
  top10 = { fill = "EAF3F9" },
}

-- In characters: a line of the page, a cell's padding, and the longest word kept whole.
local LINE, PADDING, WORD = 118, 3, 20

local function cells(line)
  local row = {}
  for source in line:gmatch("|([^|]*)") do
    source = source:match("^ *(.-) *$")
    local text, style = source:match("^%[(.*)%]{%.([%w_]+)}$")
    assert(not style or tables.styles[style], "unknown cell style")
    row[#row + 1] = { text = tokens.decode(text or source), style = style }
  end
  row[#row] = nil -- what follows the closing pipe
  return row
end

local function length(text)
  -- Capitals are wide, and so are Greek and Cyrillic in the font that has them.
  local _, wide = text:gsub("[A-Zmw_%%\206-\211]", "")
  return pandoc.layout.real_length(text) + 0.3 * wide
end

local function longest_word(text)
  local longest = 0
  for word in text:gmatch("[^ ]+") do longest = math.max(longest, length(word)) end
  return math.min(longest, WORD)
end

-- Text that follows a column of numbers would crowd it.
function tables.indented(t, column)
  return t.align[column] == "left" and t.align[column - 1] == "right"
end

-- Each column gets at least its longest word and at most its longest cell. Between the two, width
-- goes with the root of the mean cell, which keeps rows low.
local function widths(t)
  local least, most, mean, whole, needed = {}, {}, {}, {}, 0
  for column = 1, #t.align do
    local heading = t.header and not (t.grid and column > 1) and t.header[column].text or ""
    local low, high = longest_word(heading) + 1, math.min(length(heading), 14)
    mean[column] = 1
    for _, row in ipairs(t.rows) do
      mean[column] = mean[column] + length(row[column].text) / #t.rows
      low = math.max(low, longest_word(row[column].text))
      high = math.max(high, length(row[column].text))
    end
    -- A number and its interval take one line if there is room, and never more than about two.
    if t.align[column] == "right" then low = math.max(low, 0.55 * high) end
    local one_line = high <= WORD + 4 and math.max(low, high - 1) or low
    if t.grid and column > 1 then low, one_line, high = 3, 3, 3 end
    if t.form and column > 1 then high = 24 end
    local padding = PADDING + (tables.indented(t, column) and 2 or 0)
    least[column], most[column] = low + padding, math.max(low, high) + padding
    whole[column] = one_line + padding
    needed = needed + whole[column]
  end
  if needed <= 1.05 * LINE then least = whole end
  local shares, total = {}, 0
  for step = 0, 400 do
    total = 0
    for column in ipairs(least) do
      shares[column] = math.max(least[column], math.min(most[column], step / 8 * mean[column] ^ 0.5))
      total = total + shares[column]
    end
    if total >= LINE then break end
  end
  for column in ipairs(shares) do shares[column] = shares[column] / total end
  return shares
end

local function drop_empty_columns(header, rule, rows)
  for column = #header, 1, -1 do
    if not rows:find_if(function(row) return row[column].text ~= "" end) then
      for _, row in ipairs(rows .. { header, rule }) do table.remove(row, column) end
    end
  end
end

-- The class `grid` turns the headings upright, and `form` leaves room to write in each row.
-- The attribute `widths` fixes the columns, in percent. Otherwise an empty column is left out.
function tables.parse(source, classes, attributes)
  local t = { rows = pandoc.List(), align = {}, grid = classes:includes("grid"), form = classes:includes("form") }
  for line in source:gmatch("|[^\n]*") do t.rows[#t.rows + 1] = cells(line) end
  local header, rule = table.remove(t.rows, 1), table.remove(t.rows, 1)
  if not (t.form or attributes.widths) then drop_empty_columns(header, rule, t.rows) end
  for column, cell in ipairs(rule) do
    t.align[column] = cell.text:match("^:.*:$") and "center" or cell.text:match(":$") and "right" or "left"
    if header[column].text ~= "" then t.header = header end
  end
  t.widths = attributes.widths and {} or widths(t)
  for percent in (attributes.widths or ""):gmatch("%d+") do table.insert(t.widths, percent / 100) end
  -- A row with an empty first cell continues the one above, with no rule between them.
  for _, row in ipairs(t.rows) do row.continues = row[1].text == "" end
  -- A short table stays on one page.
  local size = 0
  for _, row in ipairs(t.rows) do
    for _, cell in ipairs(row) do size = size + #cell.text end
  end
  t.short = #t.rows <= (t.grid and 30 or 10) and size < 1500
  return t
end

return tables
