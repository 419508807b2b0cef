"""The demangled symbols of libraries, and whether headers declare them."""

import re
from collections.abc import Iterable
from pathlib import Path

from builds import attempt, run


def versions(path: Path, which: str) -> dict[str, str]:
    listing = run("nm", "--dynamic", "--demangle", which, path)
    # A version is itself listed, as an absolute symbol.
    return dict(re.findall(r"(?m)^[\w ]{16} [^A ] ([^@\n]*)@*(.*)$", listing))


def exports(path: Path) -> dict[str, str]:
    """Maps each exported symbol to its version, which may be empty."""
    return versions(path, "--defined-only")


def imports(path: Path) -> dict[str, str]:
    return versions(path, "--undefined-only")


def strong_symbols(objects: Path) -> set[str]:
    """What the objects in a folder define, other than inline functions and templates."""
    return set(re.findall(r"(?m)^\w{16} [BDRT] (.*)$", run("nm", "--demangle", *objects.glob("*.o"))))


def use_of(symbol: str, namespaces: set[str], number: int) -> str:
    """One line of C++ that compiles only where the symbol is declared."""
    symbol = re.sub(r"\[abi:\w+\]", "", symbol)
    if about := re.fullmatch(r"(?:vtable|typeinfo|typeinfo name) for (.*)", symbol):
        return f"static_assert(sizeof({about[1]}) > 0);"
    function = re.fullmatch(r"([\w:]+)::(operator\(\)|operator[^(]+|~?\w+)\((.*)\)( const)?( &&?)?", symbol)
    if not function:
        return f"using use{number} = decltype({symbol});"
    scope, name, parameters, _, reference = function.groups()
    if scope == "tidepool":
        callee = name  # Unqualified, which also finds a class's friends.
    elif scope in namespaces:
        callee = f"{scope}::{name}"
    elif name == scope.rpartition("::")[2]:
        callee = f"new {scope}"
    else:
        callee = f"std::declval<{scope}{reference or '&'}>().{name}"
    return (f"namespace tidepool {{ template <class... A> "
            f"auto call{number}(void (*)(A...)) -> decltype({callee}(std::declval<A>()...)); }} "
            f"using use{number} = decltype(tidepool::call{number}(static_cast<void (*)({parameters})>(nullptr)));")


def usable_from_outside(symbols: Iterable[str], headers: list[Path], compiler: list[str]) -> set[str]:
    """The symbols that a program can use with nothing but `headers`."""
    text = re.sub(r"//.*", "", "".join(path.read_text() for path in headers))
    namespaces = {"tidepool"} | {"tidepool::" + name for name in re.findall(r"namespace (?:tidepool::)?([\w:]+)", text)}
    words = set(re.findall(r"\w+", text))
    # The compiler is slow to refuse, so it is not asked about names that the headers never spell.
    likely = [symbol for symbol in sorted(symbols)
              if set(re.findall(r"\w+", re.sub(r".* for |[(\[].*", "", symbol))) <= words | {"operator"}]
    source = "".join(f'#include "{path}"\n' for path in headers) + '#line 1 "uses"\n'
    source += "".join(use_of(symbol, namespaces, number) + "\n" for number, symbol in enumerate(likely))
    unlimited = "-ferror-limit=0" if "clang" in compiler[0] else "-fmax-errors=0"
    complaints = attempt(*compiler, unlimited, "-std=c++20", "-fsyntax-only", "-w", "-xc++", "-", input=source).stderr
    assert "fatal error" not in complaints, complaints
    refused = {int(line) for line in re.findall(r"(?m)^uses:(\d+):\d+: error", complaints)}
    return {symbol for line, symbol in enumerate(likely, 1) if line not in refused}
