"""Walk a shell script in the order that it would run, and gather what is of concern."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node

from langur.guard.commands import rules
from langur.guard.commands.concerns import Concern
from langur.guard.commands.options import split
from langur.guard.commands.places import ShellPlace, Touch
from langur.guard.commands.programs import FileChange, Launch, ScriptSource, effects, program_name
from langur.guard.commands.syntax import BACKTICKS, descendants, emptied_inputs, parse, text, tree
from langur.guard.commands.words import LIKELY, UNKNOWN, certain, expand, likely, show, unquote

MAX_CHARACTERS = 200_000
MAX_DEPTH = 16
MAX_STEPS = 30_000

_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin")
_BLOCKS = {"program", "compound_statement", "do_group", "subshell"}
# The grammar leaves these as programs' names after `time` and `coproc`, whose blocks it does not know.
_KEYWORDS = {"{", "!", "if", "then", "elif", "else", "while", "until", "do"}
# Arithmetic runs what it finds in a subscript, even if the text was quoted.
_SUBSCRIPT = re.compile(r"\w\[[^\]]{0,200}(\$\(|`)")
_ARITHMETIC = {"let", "declare", "typeset", "local", "unset", "read", "test", "[", "printf"}


class ShellOutcome(NamedTuple):
    """Where the shell is after success and after failure, and what was likely printed."""

    passed: ShellPlace
    failed: ShellPlace
    output: str = UNKNOWN

    @property
    def either(self) -> ShellPlace:
        return self.passed | self.failed


class CommandWalker:
    """Gathers the concerns of one command."""

    def __init__(self, folder: Path, programs: Collection[str] | None) -> None:
        self._folder, self._programs = folder.resolve(), programs
        self._concerns: list[Concern] = []
        self._variables = {"HOME": os.path.expanduser("~"), "IFS": " ", "PWD": "."}
        self._functions: dict[str, Node] = {}
        self._calling: list[str] = []
        self._written: set[str] = set()
        self._steps = self._depth = 0

    def concerns(self, command: str | list[str]) -> list[Concern]:
        try:
            if (len(command) if isinstance(command, str) else sum(map(len, command))) > MAX_CHARACTERS:
                raise OverflowError
            self._launch(Launch(command, ShellPlace(self._folder, frozenset({str(self._folder)}))))
        except (OverflowError, RecursionError):
            self._unreadable("the command is too long or too deeply nested to be judged")
        except ValueError:
            self._unreadable("the command holds characters that no path can hold")
        return self._concerns

    def _unreadable(self, reason: str) -> None:
        """What cannot be read cannot be shown to keep to an allow-list."""
        self._concerns.append(Concern("opaque" if self._programs is None else "forbidden", reason))

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS or self._depth > MAX_DEPTH:
            raise OverflowError

    def _launch(self, launch: Launch) -> ShellOutcome:
        self._depth += 1
        start, programs = len(self._concerns), self._programs
        if launch.suspected:
            self._programs = None
        if isinstance(launch.command, str):
            outcome = self._script(launch.command, launch.place, launch.stdin)
        else:
            outcome = self._run(launch.command, launch.place, launch.stdin)
        if launch.suspected:
            self._concerns[start:] = [
                Concern("destructive" if kind == "forbidden" else kind, why) for kind, why in self._concerns[start:]
            ]
        self._depth, self._programs = self._depth - 1, programs
        return outcome

    def _script(self, script: str, place: ShellPlace, stdin: str) -> ShellOutcome:
        self._spend(len(script) // 20 + 1)
        if not certain(script):
            self._unreadable("a shell runs text that is known only when it runs")
        root, faithful = parse(likely(script).replace(UNKNOWN, "${_}"))
        if not faithful:
            self._unreadable("the command could not be parsed with certainty")
        return self._visit(root, place, stdin)

    def _visit(self, node: Node, place: ShellPlace, stdin: str, redirects: Sequence[Node] = ()) -> ShellOutcome:
        """The grammar hangs a last command's redirections on its whole list or pipeline, so they are handed down."""
        self._spend(1 + node.named_child_count // 2)
        parts = [child for child in node.named_children if child.type != "comment"]
        match node.type:
            case "redirected_statement" if body := node.child_by_field_name("body"):
                return self._visit(body, place, stdin, [*(part for part in parts if part != body), *redirects])
            case "list" if len(parts) == 2:
                operator = next(child.type for child in node.children if not child.is_named)
                return self._chain(self._visit(parts[0], place, stdin), operator, parts[1], stdin, redirects)
            case "pipeline":
                for part in parts:
                    last = self._visit(part, place, stdin, redirects if part == parts[-1] else ())
                    stdin = last.output
                # Some shells run the last part in their own process.
                return ShellOutcome(place | last.passed, place | last.failed, stdin)
            case "negated_command" if parts:
                inner = self._visit(parts[0], place, stdin, redirects)
                return ShellOutcome(inner.failed, inner.passed)
        own = [part for part in parts if part.type.endswith("_redirect")]
        parts = [part for part in parts if not part.type.endswith("_redirect")]
        stdin, arguments, sequels = self._redirect([*own, *redirects], place, stdin)
        if node.type == "command":
            for path in emptied_inputs(node, [*own, *redirects]):
                self._concerns.append(Concern("destructive", f"a redirection empties {show(path)} before it is read"))
            outcome = self._command([*parts, *arguments], place, stdin)
        else:
            outcome = self._compound(node, [*parts, *arguments], place, stdin)
        for operator, sequel in sequels:
            outcome = self._chain(outcome, operator, sequel, UNKNOWN if operator else outcome.output)
        return outcome

    def _chain(
        self, left: ShellOutcome, operator: str, node: Node, stdin: str, redirects: Sequence[Node] = ()
    ) -> ShellOutcome:
        right = self._visit(node, left.passed if operator == "&&" else left.either, stdin, redirects)
        if operator == "&&":
            return ShellOutcome(right.passed, left.failed | right.failed)
        return ShellOutcome(left.passed | right.passed, right.failed)

    def _compound(self, node: Node, parts: list[Node], place: ShellPlace, stdin: str) -> ShellOutcome:
        match node.type:
            case "expansion" | "regex" | "word" | "extglob_pattern" | "string_content":
                self._hidden(text(node), place)
                return ShellOutcome(place, place)
            case "command_substitution" if text(node).lstrip(" $").startswith("`"):
                if BACKTICKS.sub("", text(node)).strip(" \t$"):
                    self._unreadable("the command's backticks could not be paired with certainty")
                self._hidden(text(node), place)
                return ShellOutcome(place, place)
            case "variable_assignment":
                self._assign(" ".join(expand([node], self._variables)), place)
            case "declaration_command" | "unset_command" | "test_command":
                for word in expand([part for part in parts if part.type != "variable_assignment"], self._variables):
                    self._assign(word, place)
            case "function_definition" if parts:
                self._functions[text(parts[0])] = node.child_by_field_name("body") or parts[-1]
            case "for_statement" if parts:
                values = expand(node.children_by_field_name("value"), self._variables)
                self._remember(text(parts[0]), " ".join(values) or UNKNOWN)
        after = self._sequence(parts, place, stdin, sure=node.type in _BLOCKS)
        if node.type in ("for_statement", "c_style_for_statement", "while_statement") and after != place:
            after = self._sequence(parts, after | after.enter(UNKNOWN), stdin, sure=False)
        if node.type in ("subshell", "command_substitution", "process_substitution", "function_definition"):
            after = place
        return ShellOutcome(after, after)

    def _sequence(self, parts: list[Node], place: ShellPlace, stdin: str, *, sure: bool) -> ShellPlace:
        for part in parts:
            after = self._visit(part, place, stdin).either
            background = after != place and part.next_sibling is not None and part.next_sibling.type == "&"
            place = after if sure and not background else place | after
        return place

    def _hidden(self, source: str, place: ShellPlace) -> None:
        """Judge the substitutions in text that the grammar leaves unparsed."""
        position, opening = 0, re.compile(r"\\.|`|[$<>]\(|@P\}", re.S)
        while found := opening.search(source, position):
            position = found.end()
            if found[0].startswith("\\"):
                continue
            if found[0] == "`" and (pair := BACKTICKS.match(source, found.start())):
                self._launch(Launch(re.sub(r"\\([$`\\])", r"\1", pair[1]), place))
                position = pair.end()
            elif found[0].endswith("("):
                self._spend((len(source) - position) // 100)
                nodes = descendants(tree(f": $({source[position:]}".encode()))
                inner = next((node for node in nodes if node.start_byte == 2 and text(node).endswith(")")), None)
                self._launch(Launch(text(inner)[2:-1] if inner else UNKNOWN, place))
                position += len(text(inner)) - 2 if inner else 0
            else:
                self._unreadable("an expansion runs text that is known only when it runs")

    def _redirect(
        self, redirects: list[Node], place: ShellPlace, stdin: str
    ) -> tuple[str, list[Node], list[tuple[str, Node]]]:
        """The input that results, and the arguments and later commands that the grammar files under a redirection."""
        arguments: list[Node] = []
        sequels: list[tuple[str, Node]] = []
        for node in redirects:
            operator = next((child.type for child in node.children if not child.is_named), "")
            descriptor = node.child_by_field_name("descriptor")
            operands = [child for child in node.named_children if child != descriptor]
            if node.type == "heredoc_redirect":
                redirects += node.children_by_field_name("redirect")
                arguments += node.children_by_field_name("argument")
                sequels += [("", child) for child in operands if child.type == "pipeline"]
                if (right := node.child_by_field_name("right")) and (joint := node.child_by_field_name("operator")):
                    sequels.append((joint.type, right))
                content = self._document(operands, place)
            else:
                count = 0 if operator.endswith("-") else 1
                while 0 < count < len(operands) and operands[count].start_byte == operands[count - 1].end_byte:
                    count += 1
                arguments += operands[count:]
                self._sequence(operands[:count], place, UNKNOWN, sure=False)
                targets = expand(operands[:count], self._variables)
                content = " ".join(targets) if operator == "<<<" else UNKNOWN
                for target in targets:
                    if ">" in operator and not (operator == ">&" and re.fullmatch(r"\d*-?", target)):
                        self._write("change" if ">>" in operator else "overwrite", target, place, "a redirection")
            if operator.startswith("<") and (descriptor is None or text(descriptor) == "0"):
                stdin = content
        return stdin, arguments, sequels

    def _document(self, parts: list[Node], place: ShellPlace) -> str:
        texts = {part.type: text(part) for part in parts}
        body = texts.get("heredoc_body", "")
        if re.search(r"['\"\\]", texts.get("heredoc_start", "")):
            return body
        self._hidden(re.sub(r"[<>]\(", "", body.replace("\\\n", "")), place)
        return unquote(body) + (LIKELY if re.search(r"[$`]", body) else "")

    def _write(self, how: Touch, path: str, place: ShellPlace, actor: str) -> None:
        self._spend(50 if re.search(r"[*?\[]", path) else 2)
        self._spend(path.count("/") * len(place.directories))
        self._concerns += place.touch(how, path, actor)
        if actor != "chmod":  # which leaves a script as it was
            self._written.update(place.enter(path).directories)

    def _assign(self, word: str, place: ShellPlace) -> None:
        if _SUBSCRIPT.search(word):
            self._unreadable("a subscript holds a command, which arithmetic would run")
        name, equals, value = word.partition("=")
        if not equals:
            return
        name = name.removesuffix("+")
        self._remember(name, os.path.expanduser(value) if certain(value) else value)
        if re.fullmatch(rules.COMMAND_VARIABLES, name):
            self._launch(Launch(value, place))
        elif re.fullmatch(rules.CODE_VARIABLES, name) or (name == "PATH" and self._programs is not None):
            self._unreadable(f"setting {name} changes what other commands do")

    def _remember(self, name: str, value: str) -> None:
        self._variables[name] = value if len(value) <= 200 else f"{UNKNOWN} {UNKNOWN}"

    def _command(self, parts: list[Node], place: ShellPlace, stdin: str) -> ShellOutcome:
        words = expand([part for part in parts if part.type != "variable_assignment"], self._variables)
        self._sequence(parts, place, stdin, sure=False)
        return self._run(words, place, stdin)

    def _run(self, words: list[str], place: ShellPlace, stdin: str) -> ShellOutcome:
        self._spend(len(words))
        while words and (words[0] in _KEYWORDS or re.match(r"\w+=", words[0])):
            self._assign(words[0], place)
            words = words[1:]
        outcome = ShellOutcome(place, place)
        if not words:
            return outcome
        name, rest = program_name(words[0]), words[1:]
        self._identify(words[0], place)
        if name in _ARITHMETIC and (name != "printf" or "-v" in rest):
            for word in rest:
                self._assign(word, place)
        match name:
            case "cd" | "pushd" | "popd":
                outcome = self._change_directory(name, rest, place)
            case "eval":
                outcome = self._launch(Launch(" ".join(rest[1:] if rest[:1] == ["--"] else rest), place, stdin))
            case "trap" if operands := split(rest).operands:
                self._launch(Launch(operands[0], place | place.enter(UNKNOWN)))
            case "source" | "." if rest:
                self._source(rest[0], place)
            case "read" | "mapfile" | "readarray" | "getopts":
                for variable in rest:
                    self._variables.pop(variable, None)
            case "echo" | "printf":
                outcome = ShellOutcome(place, place, LIKELY + " ".join(split(rest, until=0).operands))
            case "cat" if not rest:
                outcome = ShellOutcome(place, place, LIKELY + stdin)
        for effect in effects(words, place, stdin):
            match effect:
                case Concern():
                    self._concerns.append(effect)
                case FileChange(how, path, where, actor):
                    self._write(how, path, where, actor)
                case ScriptSource(path):
                    self._source(path, place)
                case Launch():
                    inner = self._launch(effect)
                    outcome = inner if name in ("command", "builtin", "time") else outcome
        if words[0] in self._functions:
            after = outcome.either | self._call(words[0], place, stdin)
            outcome = ShellOutcome(after, after)
        return outcome

    def _identify(self, word: str, place: ShellPlace) -> None:
        folder, _, name = word.rpartition("/")
        if not certain(word) or (word != "[" and re.search(r"[*?\[]", word)):
            self._unreadable(f"the program {show(word)} is known only when it runs")
        elif self._programs is not None and word not in rules.ALWAYS_LISTED.split():
            listed = word in self._programs or (folder in _SYSTEM_FOLDERS and name in self._programs)
            if not listed:
                self._concerns.append(Concern("forbidden", f"{show(word)} is not among the allowed programs"))
        if folder and self._written & place.enter(word).directories:
            self._source(word, place)

    def _source(self, path: str, place: ShellPlace) -> None:
        if not certain(path) or path.startswith(("/dev/", "/proc/")) or self._written & place.enter(path).directories:
            self._unreadable(f"{show(path)} is run as code, and what it holds is known only when it runs")
        self._concerns.append(Concern("ordinary", f"the script {show(path)} is run, and is not read here"))

    def _change_directory(self, name: str, words: list[str], place: ShellPlace) -> ShellOutcome:
        target = next(iter(split(words).operands), os.path.expanduser("~") if name == "cd" else UNKNOWN)
        after = place.enter(UNKNOWN if re.fullmatch(r"-|\+\d+", target) else target)
        exists = all(certain(path) and os.path.isdir(path) for path in after.directories)
        return ShellOutcome(after, after if exists else place)

    def _call(self, name: str, place: ShellPlace, stdin: str) -> ShellPlace:
        if name in self._calling:
            self._concerns.append(Concern("opaque", f"the function {show(name)} calls itself, as a fork bomb does"))
            return place
        self._calling.append(name)
        after = self._visit(self._functions[name], place, stdin).either
        self._calling.pop()
        return after
