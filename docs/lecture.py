"""`make notebook`: run lecture.ipynb, and store its outputs as Jupyter would.

The cells run in this process, so neither this nor the notebook's test needs a kernel.
"""

import ast
import base64
import io
import json
from contextlib import redirect_stdout
from pathlib import Path

from matplotlib import pyplot
from PIL import Image

from fusionerr.display.files import write_whole

PATH = Path(__file__).with_suffix(".ipynb")
_FORMS = {"text/html": "_repr_html_", "text/latex": "_repr_latex_"}


def stored():
    return json.loads(PATH.read_text(encoding="utf-8"))


def code_cells(notebook):
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def executed():
    notebook, names = stored(), {}
    for count, cell in enumerate(code_cells(notebook), start=1):
        cell.update(execution_count=count, outputs=_outputs("".join(cell["source"]), names, count))
    return notebook


def _outputs(source, names, count):
    """What a cell prints, what it displays, the value of its last line, and its figures."""
    outputs, printed, tree = [], io.StringIO(), ast.parse(source)
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
    names["display"] = lambda value: outputs.append(_shown(value))
    with redirect_stdout(printed):
        exec(compile(tree, f"cell {count}", "exec"), names)
        value = eval(ast.unparse(last), names)
    if lines := printed.getvalue().splitlines(keepends=True):
        outputs.insert(0, {"output_type": "stream", "name": "stdout", "text": lines})
    if value is not None:
        outputs.append(_shown(value) | {"output_type": "execute_result", "execution_count": count})
    for figure in map(pyplot.figure, pyplot.get_fignums()):
        outputs.append(_shown(figure, {"image/png": _png(figure)}))
        pyplot.close(figure)
    return outputs


def _shown(value, picture=None):
    texts = {kind: getattr(value, name, lambda: None)() for kind, name in _FORMS.items()}
    texts["text/plain"] = repr(value)
    data = {kind: text.splitlines(keepends=True) for kind, text in texts.items() if text}
    return {"output_type": "display_data", "data": data | (picture or {}), "metadata": {}}


def _png(figure):
    """A palette keeps the notebook small."""
    drawn, packed = io.BytesIO(), io.BytesIO()
    figure.savefig(drawn, format="png", dpi=80, bbox_inches="tight")
    picture = Image.open(drawn).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    picture.save(packed, format="png", optimize=True)
    return base64.b64encode(packed.getvalue()).decode()


if __name__ == "__main__":
    pyplot.switch_backend("agg")
    write_whole(PATH, json.dumps(executed(), indent=1, sort_keys=True, ensure_ascii=False) + "\n")
