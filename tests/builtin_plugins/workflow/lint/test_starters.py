import json

PLUGINS = {
    "vitest": "@vitest/eslint-plugin",
    "@playwright/test": "eslint-plugin-playwright",
    "storybook": "eslint-plugin-storybook",
    "tailwindcss": "eslint-plugin-better-tailwindcss",
    "turbo": "eslint-plugin-turbo",
    "@tanstack/vue-query": "@tanstack/eslint-plugin-query",
    "@tanstack/react-router": "@tanstack/eslint-plugin-router",
}


def test_each_dependency_brings_its_own_eslint_plugin(project):
    for dependency, plugin in PLUGINS.items():
        manifest = {"scripts": {"a": "turbo"}, "devDependencies": {dependency: "1"}}
        project.write("package.json", json.dumps(manifest))
        eslint = project.cli("lint", "--starter", "--json").data["starters"][0]
        assert eslint["install"].split()[6:] == [plugin]
        assert f'from "{plugin}"' in eslint["text"]


def test_scripts_are_added_on_request_and_replace_none(project):
    manifest = project.write("package.json", '{\r\n\t"scripts": {"format": "mïne"}\r\n}\r\n')
    before = manifest.read_bytes()
    for name in ("eslint.config.mjs", ".prettierrc", "tsconfig.json"):
        project.write(name, "{}")
    assert "Nothing was written" in project.cli("lint", "--scripts").stdout
    assert manifest.read_bytes() == before
    project.cli("lint", "--scripts", "--yes")
    assert json.loads(manifest.read_bytes())["scripts"] == {
        "format": "mïne",
        "format:check": "prettier --check .",
        "lint": "eslint .",
        "typecheck": "tsc --noEmit",
    }
    assert manifest.read_bytes().startswith(b'{\r\n\t"scripts"')
    manifest.write_text("{")
    assert project.cli("lint", "--scripts", "--json").error["code"] == "bad_manifest"
