from handrail import Finding, Gate, Read, Verdict, hookimpl
from handrail_kit.redaction import reason_to_withhold


class Vault:
    @hookimpl
    def handrail_gates(self):
        def check(context):
            shut = (read for read in context.effects_of(Read) if read.path.name == "vault")
            return [Finding("vault", Verdict.ASK, "Shut.") for _ in shut]

        return [Gate("vault", check)]


def test_withholds_gives_the_reason_why_a_read_would_stop(project):
    context = project.use(Vault(), only=[]).context()
    assert reason_to_withhold(context, project.root / "open") == ""
    assert "Shut." in reason_to_withhold(context, project.root / "open", project.root / "vault")
