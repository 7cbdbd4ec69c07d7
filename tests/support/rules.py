import tomlkit


def rule(rule_id="team.rule", table="rules.rule", **fields):
    """One rule as TOML, for `handrail.toml` or, with `table="rule"`, for a pack."""
    values = {"id": rule_id, "reason": "It loses data.", **fields}
    lines = (f"{key} = {_value(value)}" for key, value in values.items() if value is not None)
    return "\n".join([f"[[{table}]]", *lines, ""])


def pack_rule(rule_id="team.rule", **fields):
    return rule(rule_id, "rule", **fields)


def _value(value):
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key} = {_value(item)}' for key, item in value.items())}}}"
    return tomlkit.item(value).as_string()
