"""Shows the terminal's report in a notebook, so that both have the same figures and warnings."""

import html
import re

_CELL = re.compile(r"((?:\\.|[^\\|])*)\|")


def to_html(report: str) -> str:
    """Turns the report, which is Markdown, into HTML. Its later sections are folded away."""
    blocks = re.split(r"\n{2,}", report.strip())
    first_table = next((i for i, block in enumerate(blocks) if block.startswith("|")), 0)
    fold = next((i for i, block in enumerate(blocks) if i > first_table and block.startswith("#")), len(blocks))
    page = "".join(map(_block, blocks[:fold]))
    if blocks[fold:]:
        page += f"<details><summary>More figures</summary>{''.join(map(_block, blocks[fold:]))}</details>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{page}</div>'  # or else text between two prices is a formula


def _block(block: str) -> str:
    if block.startswith("|"):
        head, _, *body = (_CELL.findall(line[1:]) for line in block.split("\n"))
        rows = "".join(f"<tr>{_tags('td', row)}</tr>" for row in body)
        return f"<table><thead><tr>{_tags('th', head)}</tr></thead><tbody>{rows}</tbody></table>"
    if block.startswith("- "):
        return "<ul>" + _tags("li", block[2:].split("\n- ")) + "</ul>"
    return _tags("h4", [block.lstrip("#")]) if block.startswith("#") else _tags("p", [block.strip("*")])


def _tags(tag: str, texts: list[str]) -> str:
    plain = (html.unescape(re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", text.strip())) for text in texts)
    return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in plain)
