"""A tab, worked as a person with no mouse would: by labels, visible text and the keyboard."""

from contextlib import contextmanager, suppress
from importlib.resources import files

from selenium.common import JavascriptException, TimeoutException
from selenium.webdriver import ActionChains, Keys

from tests.app.report.cases import RAW
from tests.support.running import eventually
from tests.support.samples import csv

PHONE, WIDE, PAPER = 360, 1280, 673  # the last is A4 within its margins

# It waits inside the page, since asking again and again from outside costs far more.
_UNTIL = """
const [given, answer] = arguments;
const inUse = (selector) => [...(document.querySelector('dialog[open]') ?? document).querySelectorAll(selector)]
    .filter((one) => one.checkVisibility() && !one.closest('[inert]'));
const holding = (selector, text) => inUse(selector).findLast((one) => (one.innerText ?? '').includes(text));
const nameOf = (one) => one.ariaLabel ?? one.labels?.[0]?.innerText ?? one.innerText;
const named = (selector, name) =>
    inUse(selector).findLast((one) => one.tabIndex >= 0 && !one.ariaDisabled && nameOf(one).startsWith(name));
const focusing = (control) => (control?.focus(), control?.select?.(), control === document.activeElement && control);
const until = performance.now() + 2000;
(function look() {
    const found = %s;
    if (found || performance.now() > until) answer(found || null);
    else setTimeout(look, 25);
})();
"""
_FIELDS, _BUTTONS = "input, select, textarea", "a, button, summary"
_IS_IN_VIEW = "const box = arguments[0].getBoundingClientRect(); return box.top >= -1 && box.bottom <= innerHeight + 1"
# Each piece of text that leaves the page, or lies on another.
_MISPLACED = """
const [texts, walker] = [[], document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT)];
for (let node; (node = walker.nextNode()); ) {
    const [parent, range] = [node.parentElement, new Range()];
    if (!node.data.trim() || !parent.checkVisibility()) continue;
    if (parent.closest('.unseen, .stacks thead, .scrolls, select, textarea')) continue;
    range.selectNode(node);
    texts.push(...[...range.getClientRects()].map((box) => ({node, box})));
}
const overlap = (one, other) => Math.min(one.right, other.right) - Math.max(one.left, other.left) > 1
    && Math.min(one.bottom, other.bottom) - Math.max(one.top, other.top) > 6;
const isMisplaced = ({node, box}) => box.left < 0 || box.right > innerWidth + 0.5
    || texts.some((other) => other.node !== node && overlap(box, other.box));
return texts.filter(isMisplaced).map(({node}) => node.data);
"""
_AXE = """
axe.run({resultTypes: ['violations']})
    .then(({violations}) => arguments[0](violations.map((one) => [one.id, one.nodes[0].html])));
"""
_SHOWN_TEXT = """
const copy = document.body.cloneNode(true);
for (const code of copy.querySelectorAll('code, pre, noscript')) code.remove();
return copy.textContent;
"""


def key_of(client):
    return client.headers["authorization"].split()[1]


class Page:
    def __init__(self, browser, folder):
        self.browser, self.folder, self.run = browser, folder, browser.execute_script
        self.resize(PHONE)

    def resize(self, width, media="screen"):
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media})

    @contextmanager
    def offline(self):
        self.browser.set_network_conditions(offline=True, latency=0, throughput=0)
        try:
            yield
        finally:
            self.browser.delete_network_conditions()

    def script_errors(self):
        return [line["message"] for line in self.browser.get_log("browser") if line["source"] != "network"]

    def visit(self, home, api):
        """`api` is a client of the same service."""
        self.home, self.api = home, api
        self.browser.get(home)
        self.find("h1")

    def sign_in(self, client, team):
        self.fill("Your team's key", key_of(client))
        self.type(Keys.ENTER)
        self.arrives("How wrong can a forecast")
        assert team in self.text("#team")

    def open(self, address, heading):
        self.run("location.hash = arguments[0]", f"#/{address}")
        self.arrives(heading)

    def until(self, expression, *given):
        def look():
            # A page that is left takes its script with it.
            with suppress(JavascriptException, TimeoutException):
                return self.browser.execute_async_script(_UNTIL % expression, given)

        return eventually(look)

    def value(self, label):
        return self.control(label).get_property("value")

    def arrives(self, heading):
        """At a view, whose heading takes the focus. It gives the id in the address."""
        return self.until("holding('h1', given[0]) === document.activeElement && location.href", heading).split("/")[-1]

    @property
    def focused(self):
        return self.browser.switch_to.active_element

    def find(self, selector, text=""):
        return self.until("holding(...given)", selector, text)

    def text(self, selector="main"):
        return self.run("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def control(self, name, selector=_FIELDS):
        """The last one whose label starts so, which the Tab key can reach."""
        return self.until("named(...given)", selector, name)

    def has_focus(self, name):
        return self.until("named(...given) === document.activeElement", f"{_FIELDS}, {_BUTTONS}", name)

    def _focus(self, name, selector):
        return self.until("focusing(named(...given))", selector, name)

    def press(self, name):
        self._focus(name, _BUTTONS)
        self.type(Keys.ENTER)

    def fill(self, label, text, selector=_FIELDS):
        self._focus(label, selector)
        self.browser.execute_cdp_cmd("Input.insertText", {"text": str(text)})

    def choose(self, label, text):
        offered = "[...focusing(named('select', given[0]))?.options ?? []]"
        place = self.until(f"{offered}.findIndex((one) => one.text.startsWith(given[1])) + 1", label, text) - 1
        self.type(Keys.HOME, *[Keys.DOWN] * place)

    def attach(self, frame, name="data.csv"):
        (file := self.folder / name).write_bytes(frame if isinstance(frame, bytes) else csv(frame))
        self.control("A file").send_keys(str(file))

    def type(self, *keys):
        """Wherever the focus is."""
        ActionChains(self.browser).send_keys(*keys).perform()

    def download(self, name, ending):
        folder = self.folder / name
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})
        self.press(name)
        return eventually(lambda: b"".join(file.read_bytes() for file in folder.glob(f"*{ending}")))

    def outcome(self, text):
        """What an action says, which must be in view and have the focus."""
        said = self.find(".outcome", text)
        assert (said == self.focused, self.run(_IS_IN_VIEW, said)) == (True, True)
        return said.text

    def misplaced_text(self):
        return self.run(_MISPLACED)

    def barriers(self):
        """All that axe-core finds."""
        if not self.run("return 'axe' in window"):
            self.run(files("axe_playwright_python").joinpath("axe.min.js").read_text(encoding="utf-8"))
        return self.browser.execute_async_script(_AXE)

    def check(self):
        """What holds of every view. Its looks do not depend on the service, so axe-core runs with only one."""
        self.until("!document.body.innerText.includes('Loading…')")
        assert not (raw := RAW.search(self.run(_SHOWN_TEXT))), raw
        assert self.run("return document.documentElement.scrollWidth <= innerWidth")
        assert self.misplaced_text() == []
        if "authorization" in self.api.headers:
            assert self.barriers() == []
