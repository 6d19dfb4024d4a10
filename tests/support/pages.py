"""Records tests/programs/layers.c, and reads what `diff --html` writes."""

from html.parser import HTMLParser

from support.shell import STATUS

VOID = {"meta", "col"}


class Element:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.children = tag, attributes, []
        self.classes = set(attributes.get("class", "").split())

    @property
    def text(self):
        pieces = (child if isinstance(child, str) else child.text for child in self.children)
        return "".join(pieces).replace("\xa0", " ")

    def walk(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child.walk()

    def all(self, selector):
        """Takes `#id`, `tag`, `.class` or `tag.class`, and descendants after a space."""
        first, _, rest = selector.partition(" ")
        tag, *classes = first.split(".")
        found = [
            element
            for element in self.walk()
            if tag in ("", element.tag, f"#{element.attributes.get('id')}")
            and element.classes >= set(classes)
        ]
        return [inner for element in found for inner in element.all(rest)] if rest else found

    def one(self, selector):
        (element,) = self.all(selector)
        return element


class Page(HTMLParser):
    """Fails on markup that is not well formed, or is not UTF-8."""

    def __init__(self, path):
        super().__init__()
        self.open = [Element("", {})]
        self.feed(path.read_bytes().decode())
        (self.root,) = self.open

    def handle_starttag(self, tag, attrs):
        element = Element(tag, dict(attrs))
        self.open[-1].children.append(element)
        if tag not in VOID:
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def read_page(shell, a, b, *options, verdict="diverged", name="report.html"):
    shell.run("reprocheck", "diff", a, b, "--html", name, *options, status=STATUS[verdict])
    return Page(shell.folder / name).root


def record_layers(shell, program, name, *options, **settings):
    words = [f"{key.upper()}={value}" for key, value in settings.items()]
    shell.record(name, "env", *words, program, options=options)
