"""The documentation's examples and the notebooks run."""

import re
import runpy

import pytest

from tests.support import ROOT, output_of

PAGES = [p for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if "```python" in p.read_text()]


@pytest.mark.filterwarnings("ignore::jboot.BootstrapWarning")
@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, capsys):
    names = {}
    blocks = re.findall(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", page.read_text(), re.S)
    for code, shown in blocks:
        exec(code, names)
        assert capsys.readouterr().out == shown


def test_quick_start():
    output = output_of("import runpy; runpy.run_path('notebooks/quickstart.py')")
    assert output.count("Bootstrap of") == 3


def test_importing_is_light_and_leaves_jax_alone():
    code = """
        import sys, jax
        before = dict(jax.config.values)
        import jboot
        jboot.bootstrap([1.0, 2.0, 4.0], jboot.stats.mean, key=0).interval()
        heavy = {"pandas", "narwhals", "tqdm", "matplotlib", "scipy.stats"} & set(sys.modules)
        print(before == dict(jax.config.values), sorted(heavy))
    """
    assert output_of(code).strip() == "True []"


def test_the_api_page_is_up_to_date():
    build = runpy.run_path(str(ROOT / "docs/build.py"))
    assert build["api_page"]() == (ROOT / "docs/api.md").read_text(), "Run python docs/build.py"


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*\.[a-z]+)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                assert anchor.replace("-", " ") in headings, f"{page.name}: {path}#{anchor}"
