"""The plans that a small model may write, as a grammar for LLGuidance.

It rules out what such a model writes again however often it is sent back: `def`, `with open`, actions that do not
exist, and no `return`. It is no parser of Python: the checker still has the last word.

Each terminal is short and ASCII. LLGuidance gives up on a lexer that is too complex, and llama.cpp then samples freely.
"""

import json
from collections.abc import Iterable

from langur.llm.model import PlanPrompt
from langur.plan.pure.library import MODULES

# A name may not follow the first name of a line directly, or `from` would pass as `fro` and `m`.
_RULES = r"""
start: "```python\n" imports line* INDENT? return "```"
line: INDENT? (FIRST_NAME (mark code?)? | call code?) NEWLINE | INDENT return
return: "return" (mark code?)? NEWLINE
code: (NAME | call | mark)+
inside: (NAME | call | mark | NEWLINE)*
mark: ATTRIBUTE | STRING | SIGN | "(" inside ")" | "[" inside "]" | "{" inside "}"
call: ACTION "(" inside ")"
INDENT: / {1,40}/
NEWLINE: /\n\n?/
WORD: /[A-Za-z_][A-Za-z0-9_]*/
FIRST_NAME: NAME & ~/(def|class|with|print|import|from|return)[A-Za-z0-9_]*/
ATTRIBUTE: "." WORD?
SIGN: /[-+*\/%<>=!&|^~:, 0-9]/
STRING: /"([^"\\\n]|\\.)*"/ | /'([^'\\\n]|\\.)*'/
"""


def plan_rules(prompt: PlanPrompt) -> str:
    """Return the rules of a plan in which a connector's name is always followed by one of its actions."""
    connectors = {name.partition(".")[0] for name in prompt.action_names if "." in name}
    # Given the chance, it opens with an import that it then misuses. So it gets one only once a plan was refused.
    imports = '(("import " MODULE | "from " MODULE " import " WORD) NEWLINE)*' if prompt.refusal else '""'
    return "\n".join(
        [
            _RULES,
            f"imports: {imports}",
            f"MODULE: {_one_of(MODULES)}",
            f"ACTION: {_one_of(['think', *prompt.action_names])}",
            f"NAME: WORD & ~({_one_of(['finally', *connectors])})",
        ]
    )


def _one_of(texts: Iterable[str]) -> str:
    return " | ".join(json.dumps(text, ensure_ascii=False) for text in sorted(texts))
