"""Gemini CLI's tools."""

from handrail_kit.hosts import tools

TOOLS = tools.Toolbox(
    {
        "run_shell_command": tools.Shell(folder="dir_path", language=tools.NATIVE_SHELL),
        "read_file": tools.ReadFile(),
        "grep_search": tools.Search(
            "dir_path", "include_pattern", ignore_case=True, names_only="names_only"
        ),
        "read_background_output": tools.ReadOutput(),
        "write_file": tools.WriteFile(),
        "replace": tools.EditFile(everywhere="allow_multiple"),
        "web_fetch": tools.Fetch("url|prompt", in_sentence=True),
    },
    internal=(
        "activate_skill|ask_user|complete_task|(enter|exit)_plan_mode|get_internal_docs|glob"
        "|google_web_search|invoke_agent|list_background_processes|list_directory|tracker_\\w+"
        "|update_topic|write_todos"
    ),
)
