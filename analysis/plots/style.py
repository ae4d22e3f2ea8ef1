from analysis.report.plots.style import COLOURS as COLOURS
from analysis.report.plots.style import FONT_SIZE as FONT_SIZE
from analysis.report.plots.style import INK as INK
from analysis.report.plots.style import RULE as RULE
