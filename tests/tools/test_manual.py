"""Holds the README, docs/ and the commands' help against the product."""

import re
import shlex
from itertools import takewhile
from pathlib import Path

import pytest
from tutti_command import SHIMS, TUTTI, launch, succeed, tutti

SOURCE = Path(__file__).resolve().parents[2]
DOCS = SOURCE / "docs"
PAGES = [SOURCE / "README.md", *sorted(DOCS.glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def blocks(page, *languages):
    return [text for language, text in BLOCK.findall(page.read_text()) if language in languages]


def prose(page):
    return BLOCK.sub("", page.read_text())


# ---- Links ----


def links(page):
    targets = re.findall(r'(?:\]\(|src=")([^)"]+)', prose(page))
    for file, _, anchor in (target.partition("#") for target in targets if "://" not in target):
        yield (page.parent / file).resolve() if file else page, anchor


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    for file, anchor in links(page):
        assert file.exists() and file.is_relative_to(SOURCE), file
        assert not anchor or anchor in anchors(file), f"{file.name}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {file for file, _ in links(PAGES[0])} == set()


# ---- Findings ----

# The tools' other strings that have the shape of an id.
NOT_IDS = {"cut-short", "in-place", "on-dark", "on-light", "out-of-place", "pointer-overflow", "start-up"}
# Where an id of one word is told from other words: in its field, before its severity, or before its meaning.
ONE_WORD_IDS = [r'\.id = "([a-z]+)"', r'"([a-z]+)",\s+Severity::', r'\{"([a-z]+)",\s+"\w+ [^"]+",\s+"[A-Z]']
# What fills in the ids that are put together, such as "{}-hang".
MEASURERS = ["library", "probe", "training"]


def checks_of_doctor():
    return set(re.findall(r'\{"([a-z-]+)", Needs::', (SOURCE / "tools/doctor/checks.cpp").read_text()))


def ids_in_the_source():
    files = [file for file in (SOURCE / "tools").rglob("*.*") if file.suffix in (".cpp", ".h")]
    code = "".join(file.read_text() for file in files if file.parent.name not in ("cli", "job"))
    ids = set(re.findall(r'"([a-z]+(?:-[a-z][a-z0-9]*)+)"', code))
    ids |= {word for pattern in ONE_WORD_IDS for word in re.findall(pattern, code)}
    endings = re.findall(r'\.id = text\("\{\}(-[a-z]+)"', code)
    ids |= {measurer + ending for measurer in MEASURERS for ending in endings}
    return ids - NOT_IDS - checks_of_doctor()


def ids_in_column(page, column):
    rows = [line.split("|")[1:-1] for line in prose(page).splitlines() if line.startswith("| `")]
    return [word for row in rows for word in re.findall(r"`([a-z][a-z0-9-]*)`", row[column])]


def test_troubleshooting_has_one_row_for_each_finding_and_no_other():
    documented = ids_in_column(DOCS / "troubleshooting.md", 0)
    assert set(documented) == ids_in_the_source()
    assert len(documented) == len(set(documented))


def test_the_pages_of_doctor_and_explain_name_real_checks_and_findings():
    assert set(ids_in_column(DOCS / "doctor.md", 0)) == checks_of_doctor()
    named = ids_in_column(DOCS / "doctor.md", 1) + ids_in_column(DOCS / "explain.md", 0)
    assert set(named) - ids_in_the_source() == set()


# ---- Examples of commands ----

COMMANDS = re.findall(r"^  (\w+)  ", succeed("--help").partition("Subcommands:")[2], re.MULTILINE)


def commands_in(script):
    """The words after each `tutti` in some lines of shell, and those of the task of each job."""
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        for start in (index + 1 for index, word in enumerate(words) if word == "tutti"):
            command = list(takewhile(lambda word: word not in ("|", ">", "&&"), words[start:]))
            yield command
            if command[0] == "job" and "--" in command:
                yield command[command.index("--") + 1 :]


def complaint(words):
    return tutti(shlex.join(words), SHIMS / "parse_only").stderr


def test_a_wrong_flag_or_value_would_be_noticed():
    assert {"bench", "job"} <= set(COMMANDS)
    script = "srun tutti validate --quik\ntutti bench all_reduce -b many\ntutti job slurm -- bench | sbatch"
    assert [bool(complaint(words)) for words in commands_in(script)] == [True, True, False, True]


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_examples_that_parse(command):
    examples = succeed(f"{command} --help").partition("\nExamples:\n")[2].partition("\n\n")[0]
    commands = list(commands_in(examples))
    assert any(command in ("", words[0]) for words in commands)
    for words in commands:
        assert complaint(words) == "", words


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_of_a_page_parse(page):
    typed = re.findall(r"^\$ (tutti .*)", "".join(blocks(page, "", "console")), re.MULTILINE)
    for words in commands_in("\n".join(blocks(page, "sh") + typed)):
        assert complaint(words) == "", words


# ---- Getting started ----

STARTING = DOCS / "getting-started.md"


@pytest.mark.parametrize(("language", "ending"), [("cpp", "cpp"), ("python", "py")])
def test_the_programs_of_getting_started_are_the_examples(language, ending):
    example = (SOURCE / "examples" / f"data_parallel.{ending}").read_text()
    _opening_comment, program = example.split("\n\n", 1)
    assert blocks(STARTING, language) == [program]


def test_its_cpp_program_prints_what_the_page_shows():
    command, printed = blocks(STARTING, "console")[0].partition("$ tutti ")[2].split("\n", 1)
    built = TUTTI.parent.parent / "examples" / "data_parallel"
    assert succeed(command.replace("build/data_parallel", shlex.quote(str(built)))) == printed


def test_a_new_user_can_configure_without_the_packages_of_the_tests(tmp_path):
    absent = "-DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON -DTUTTI_CUDA=OFF"
    done = launch(f"{shlex.join(['cmake', '-G', 'Ninja', '-S', str(SOURCE), '-B', str(tmp_path)])} {absent}")
    assert done.returncode == 0 and "The tests are left out" in done.stderr, done.stderr
