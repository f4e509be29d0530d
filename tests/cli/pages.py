"""Uses a page in Chromium as a reader would, and reads it back."""

import json

from viewers import number

BOX_HEIGHT = 20
SHIFT, CONTROL = 8, 2


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, path, address=""):
        self.browser.open_page(path, address)
        return self

    def address(self):
        return self.browser.evaluate("location.hash.slice(1)")

    def navigate(self, action):
        self.browser.evaluate(f"""new Promise((done) => {{
            addEventListener('popstate', () => done(), {{once: true}}); {action} }})""")
        self.browser.settle()

    def back(self):
        self.navigate("history.back()")

    def each(self, selector, expression):
        return self.browser.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        return self.texts(selector)[0]

    def point(self, selector, across=0.5, down=None, containing=""):
        index = next(i for i, text in enumerate(self.texts(selector)) if containing in text)
        box = self.each(selector, "e.getBoundingClientRect().toJSON()")[index]
        return dict(x=box["x"] + across * box["width"], y=box["y"] + (down or box["height"] / 2))

    def box(self, across, depth):
        return self.point("#flame canvas", across, (depth + 0.5) * BOX_HEIGHT)

    def mouse(self, kind, point, **more):
        self.browser.call("Input.dispatchMouseEvent", type=kind, **point, **more)
        self.browser.settle()

    def drag(self, start, end, modifiers=0):
        self.mouse("mousePressed", start, button="left", clickCount=1, modifiers=modifiers)
        if end != start:
            self.mouse("mouseMoved", end, button="left", buttons=1)
        self.mouse("mouseReleased", end, button="left", clickCount=1, modifiers=modifiers)

    def click(self, selector, containing="", modifiers=0):
        point = self.point(selector, containing=containing)
        self.drag(point, point, modifiers)

    def click_box(self, across, depth):
        self.drag(self.box(across, depth), self.box(across, depth))

    def press(self, *keys, modifiers=0):
        for key in keys:
            self.browser.call("Input.dispatchKeyEvent", type="keyDown", key=key,
                              modifiers=modifiers)
            self.browser.settle()

    def search(self, text):
        self.press("/")
        self.browser.call("Input.insertText", text=text)
        self.browser.settle()

    def type_range(self, text):
        self.each("#range", "(e.focus(), e.select())")
        self.browser.call("Input.insertText", text=text)
        self.press("Enter")
        self.each("#range", "e.blur()")

    def range(self):
        return self.each("#range", "e.value")[0]

    def choose_event(self, index):
        self.each("#event", f"(e.selectedIndex = {index}, e.dispatchEvent(new Event('change')))")

    def status(self):
        """The name and the share of the box that is pointed at."""
        return tuple(self.text("#status").split(" · ")[:2])

    def at(self, across, depth):
        self.mouse("mouseMoved", self.box(across, depth))
        return self.status()

    def table(self):
        """{function: its figures}, in the order shown."""
        rows = self.each("tr[data-function]", """[
            [...e.querySelectorAll('span:not(.binary)')].map(s => s.textContent).join(''),
            [...e.querySelectorAll('td:not(.text)')].map(c => c.textContent)]""")
        return dict(rows)

    def shares(self):
        return {name: tuple(map(number, cells)) for name, cells in self.table().items()}

    def samples(self):
        return number(self.text("#amount").split(" in ")[-1])

    def pixel(self, selector, across, down, index=0):
        """Red, green, blue and alpha."""
        return self.each(selector, f"""[...e.getContext('2d', {{willReadFrequently: true}})
            .getImageData({across} * e.width, {down} < 0 ? e.height + {down} : {down}, 1, 1).data]
            """)[index]

    def colour(self, across, depth):
        return self.pixel("#flame canvas", across, depth * BOX_HEIGHT + 2)

    def drawn_texts(self):
        """What the canvases write when they are drawn anew."""
        self.browser.evaluate("""{
            const { prototype } = CanvasRenderingContext2D, { fillText } = prototype;
            window.drawn = [];
            prototype.fillText = function (...all) { drawn.push(all[0]); fillText.apply(this, all) }
        }; 0""")
        self.press("t", "t")
        return self.browser.evaluate("drawn")

    def events(self, *methods):
        self.browser.evaluate("0")
        return [event["params"] for event in self.browser.events if event["method"] in methods]
