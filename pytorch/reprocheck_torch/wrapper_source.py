"""What the source of Inductor's Python wrapper says about its buffers.

    buf2 = empty_strided_cpu((4, 8), (8, 1), torch.float32)         allocated: it holds nothing yet
    buf0 = reinterpret_tensor(buf2, (4, 3), (8, 1), 0)  # alias     a part of the concatenation buf2
    buf3 = buf2; del buf2  # reuse                                  the same memory under a new name
    cpp_fused_0(arg0_1, buf0, buf3)                                 a call

One C++ kernel can hold many loops. A buffer that passes between them is renamed before the call, so a name
can be given up before anything has been written under it.
"""

import ast
import re


def _marked(source: str, mark: str) -> dict[str, str]:
    pattern = rf"^\s*(\w+) = (?:reinterpret_tensor\()?(\w+)\b.*# {mark}$"
    return dict(re.findall(pattern, source, re.MULTILINE))


def argument_names(call: ast.Call) -> list[str]:
    return [argument.id if isinstance(argument, ast.Name) else "" for argument in call.args]


def mentions(code: ast.AST, name: str) -> bool:
    names = (item for item in ast.walk(code) if isinstance(item, ast.Name) and isinstance(item.ctx, ast.Load))
    return any(item.id == name for item in names)


def _is_assertion(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Expr) and ast.unparse(statement).startswith("assert")


class WrapperSource:
    def __init__(self, source: str) -> None:
        self.predecessor = _marked(source, "reuse")  # whose memory a buffer took over
        self.whole = _marked(source, "alias")  # the concatenation that a buffer is a part of
        self._allocated = set(re.findall(r"^\s*(\w+) = empty_strided\w*\(", source, re.MULTILINE))
        self._statements = [
            item
            for item in ast.walk(ast.parse(source))
            if isinstance(item, ast.Expr | ast.Assign | ast.Return) and not _is_assertion(item)
        ]
        alone = (item.value for item in self._statements if isinstance(item, ast.Expr))
        self.calls = sorted((call for call in alone if isinstance(call, ast.Call)), key=lambda c: c.lineno)

    def starts_empty(self, name: str) -> bool:
        """False for the graph's inputs, and for what a library's call returned."""
        return name in self._allocated or name in self.predecessor or name in self.whole

    def parts(self, name: str) -> list[str]:
        return [part for part, whole in self.whole.items() if whole == name]

    def successor(self, name: str) -> str | None:
        return next((later for later, earlier in self.predecessor.items() if earlier == name), None)

    def is_used_after(self, name: str, line: int) -> bool:
        """Under its own name. Passing its memory on is no use."""
        successor = self.successor(name)
        return any(
            statement.lineno > line
            and mentions(statement, name)
            and not (isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == successor)
            for statement in self._statements
        )
