"""The GLM and the forest: fitting, back-transformation and performance."""
