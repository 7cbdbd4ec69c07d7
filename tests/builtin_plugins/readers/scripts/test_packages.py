"""The scripts of package.json."""

import json

from handrail import Delete, Opaque
from support.effects import runs, summary, wrong

SCRIPTS = {
    "test": "rm t",
    "preclean": "rm pre",
    "clean": "rm -r dist",
    "postclean": "rm post",
    "remove": "rm",
    "chain": "npm run remove -- a && pnpm remove b",
    "wipe:a": "rm a",
    "wipe:b": "rm b",
    "wipe:b:deep": "rm deep",
    "all": "run-s wipe:*",
    "both": "concurrently -n x,y 'npm:wipe:a' 'rm c'",
    "loop": "rm l && npm run loop",
    "prepare": "rm prepared",
    "variable": 'rm -r "$OUT"',
}
CASES = """
npm test => delete t
npm t => delete t
npm run-script wipe:a => delete a
npm run clean => delete pre, delete-r dist, delete post
npm run --ignore-scripts clean => delete-r dist
npm clean =>
npm run missing =>
npm run =>
yarn clean => delete pre, delete-r dist, delete post
pnpm --silent wipe:a => delete a
bun run wipe:a => delete a
bun test =>
node --run wipe:a => delete a
npm run remove -- -r 'a b' => delete-r a b
npm run remove a --dry-run => delete a
yarn run remove -r a => delete-r a
yarn remove a =>
npm run chain => delete a
npm run all => delete a, delete b
npm run both => delete a, delete c
npm run loop => delete l
npm ci => delete prepared
npm install left-pad =>
npm install --ignore-scripts =>
OUT=src npm run variable => delete-r src
cd src/pkg && npm test => delete t
npm --prefix web test => delete web/w
npm test -w web => delete web/w
npm test --workspaces => delete api/p, delete web/w
pnpm --filter @shop/api test => delete api/p
pnpm -r --filter '!web' run test => delete api/p
yarn workspace web test => delete web/w
npx turbo run test => delete api/p, delete web/w
ssh host npm test =>
echo '{"scripts": {"test": "rm new"}}' > package.json; npm test => write package.json, delete new
sed -i 's/rm t"/rm u"/' package.json && npm test => edit package.json, delete u
"""


def write_packages(project):
    root = {"workspaces": ["web", "api"], "scripts": SCRIPTS}
    project.write("package.json", json.dumps(root, indent=2))
    project.write("web/package.json", '{"name": "web", "scripts": {"test": "rm w"}}')
    project.write("api/package.json", '{"name": "@shop/api", "scripts": {"test": "rm p"}}')


def test_what_a_package_manager_runs(project):
    write_packages(project)
    assert not (rows := wrong(CASES, lambda command: summary(project, command))), rows


def test_each_effect_names_its_file_and_line(project):
    write_packages(project)
    deletes = [e for e in project.effects("npm run clean; rm x") if isinstance(e, Delete)]
    assert [e.location for e in deletes] == [*(f"package.json:{n}" for n in (8, 9, 10)), ""]


def test_a_file_as_windows_saves_it(project):
    project.write("package.json", '\ufeff{\r\n"scripts": {\r\n"test": "rm t"}}\r\n')
    assert summary(project, "npm test") == "delete t"


def test_a_broken_file_has_no_scripts(project):
    for text in ('{"scripts": ', "[]", '{"scripts": []}', '{"scripts": {"test": 1}}', "[" * 9999):
        project.write("package.json", text)
        assert [run.program for run in runs(project, "npm test")] == ["npm"]


def test_scripts_that_multiply_are_cut_short_and_not_refused(project):
    scripts = {f"s{n}": f"npm run s{n + 1} -- a; npm run s{n + 1} -- b" for n in range(30)}
    project.write("package.json", json.dumps({"scripts": scripts | {"s0": "rm a; npm run s1"}}))
    effects = project.effects("npm run s0")
    assert {Delete, Opaque} <= set(map(type, effects))
    assert len(effects) < 2000
