"""The pages of `browse` without a server, read as a user would read them."""

import csv
import io

import lxml.html

from cocoeval_lite._browser.app import make_app
from cocoeval_lite._browser.session import Session


class Client:
    def __init__(self, *results, confidence=None, images=None, marks=None, follow_links=False):
        models = [result._outcomes() for result in results]
        session = Session(models, [], confidence, images, marks, follow_links)
        self._client = make_app(session, "token", lambda _: True).test_client()

    def get(self, address):
        return self._client.get(f"/token/{address}")

    def page(self, address=""):
        response = self.get(address)
        assert response.status_code == 200, response.text
        return lxml.html.fromstring(response.text)

    def rows(self, query="", name="list"):
        return list(csv.DictReader(io.StringIO(self.get(f"{name}.csv{query}").text[1:])))

    def mark(self, query, mark):
        """The case that an address opens."""
        case = self.page(query).get_element_by_id("viewer").get("data-chosen")
        return self._client.put(f"/token/mark/{case}", data=mark)


def number(element):
    return int(element.text_content().split()[0].replace(",", ""))


def count(page, entry=None):
    """Of the list, or beside one of the filters."""
    return number(
        page.get_element_by_id(entry).find("data") if entry else page.get_element_by_id("count")
    )
