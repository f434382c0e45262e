"""The web page, in Firefox."""

import os
import sys

import pytest
from programs import EN_DE, PLAIN, SAMPLES, serving, translate, wait_for
from selenium import webdriver
from selenium.webdriver import Keys


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    # conda-forge's Firefox lies beside this Python, and does not find its libraries by itself.
    options.binary_location = f"{sys.prefix}/bin/FirefoxApp/firefox"
    environment = os.environ | {"LD_LIBRARY_PATH": f"{sys.prefix}/lib"}
    service = webdriver.FirefoxService(f"{sys.prefix}/bin/geckodriver", env=environment)
    with webdriver.Firefox(options, service) as driver:
        yield driver


def press(browser, *keys):
    browser.switch_to.active_element.send_keys(*keys)


def focus(browser):
    return browser.switch_to.active_element.get_attribute("id")


def content(browser, name):
    return browser.find_element("id", name).get_attribute("textContent")


def open_page(browser, server):
    browser.get(server.url)
    wait_for(lambda: focus(browser) == "text")


def test_typing_gives_a_translation_and_alternatives(browser, server):
    open_page(browser, server)
    assert (content(browser, "source"), content(browser, "target")) == ("English", "German")
    press(browser, "A dog runs.")
    expected = server.translate("A dog runs.", alternatives=3).json()
    wait_for(lambda: content(browser, "translation") == expected["translatedText"])
    assert content(browser, "alternatives") == "".join(expected["alternatives"]) != ""
    for control in ("target", "copy", "translation", "terms", "file"):
        press(browser, Keys.TAB)
        assert focus(browser) == control
    loaded = browser.execute_script(
        "return performance.getEntriesByType('resource').map(e => e.name)"
    )
    assert all(url.startswith(server.url) for url in loaded)


def test_the_glossary_applies_and_the_translation_is_copied(browser, server):
    open_page(browser, server)
    assert ".docx" in content(browser, "formats")
    press(browser, "A dog runs.")
    browser.find_element("id", "terms").click()
    browser.find_element("id", "glossary").send_keys("dog = Frau")
    expected = server.translate("A dog runs.", glossary={"dog": "Frau"}, alternatives=3).json()
    assert "Frau" in expected["translatedText"]
    wait_for(lambda: content(browser, "translation") == expected["translatedText"])
    browser.find_element("id", "copy").click()
    field = browser.find_element("id", "text")
    field.clear()
    field.send_keys(Keys.CONTROL, "v")
    assert field.get_attribute("value") == expected["translatedText"]
    open_page(browser, server)
    assert browser.find_element("id", "glossary").get_attribute("value") == "dog = Frau"
    browser.execute_script("localStorage.clear()")


def test_a_file_is_translated_and_saved(browser, server, downloads):
    open_page(browser, server)
    browser.find_element("id", "file").send_keys(str(SAMPLES / "film.srt"))
    browser.find_element("css selector", "#upload button").send_keys(Keys.ENTER)
    wait_for(lambda: focus(browser) == "download")
    press(browser, Keys.ENTER)
    expected = translate((SAMPLES / "film.srt").read_text("utf-8"), "-src_format", "srt") + "\n"
    saved = downloads / "film_de.srt"
    wait_for(lambda: saved.exists() and saved.read_text("utf-8") == expected)


def test_with_a_key_on_a_phone_text_stays_text_and_runs_right_to_left(browser):
    # All of the text is protected, so the reply is the text itself.
    with serving(
        *PLAIN, *EN_DE, "-protect_pattern", ".+", environment={"ONMT_API_KEYS": "k"}
    ) as server:
        browser.get(server.url)
        wait_for(lambda: "API key" in content(browser, "message"))
        browser.find_element("id", "key").send_keys("k", Keys.ENTER)
        wait_for(lambda: focus(browser) == "text")
        text = "مرحبا <img src=x onerror=alert(1)>" + "ب" * 200
        press(browser, text)
        wait_for(lambda: content(browser, "translation") == text)
        assert browser.find_element("id", "translation").value_of_css_property("direction") == "rtl"

        # Firefox's window is never as narrow as a phone, so the page's root is made so.
        browser.execute_script("document.documentElement.style.width = '320px'")
        assert browser.execute_script("return document.body.scrollWidth") <= 320
        panes = [browser.find_element("id", name).rect for name in ("text", "translation")]
        assert panes[0]["x"] == panes[1]["x"]
