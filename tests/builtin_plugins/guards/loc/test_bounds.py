import random

from handrail_loc.bounds import upper_bounds


def test_a_bound_is_never_below_gits_count(project):
    chance = random.Random(1)

    def write_all():
        for number in range(12):
            lines = chance.choices(["a", "b", ""], k=chance.randrange(8))
            project.write(f"{number}.py", "\n".join(lines) + chance.choice(["", "\n"]))

    for _ in range(8):
        write_all()
        project.commit()
        write_all()
        rows = [row.split("\t") for row in project.git("diff", "--numstat").splitlines()]
        bounds = upper_bounds(project.context().repo)
        assert all(int(added) + int(deleted) <= bounds[name] for added, deleted, name in rows)


def test_one_edited_line_in_a_long_file_has_a_small_bound(project):
    project.write("long.py", "".join(f"{n}\n" for n in range(900)))
    project.commit()
    project.write("long.py", "".join(f"{n}\n" for n in range(900)).replace("450\n", "edited\n"))
    assert upper_bounds(project.context().repo) == {"long.py": 4}
    project.git("add", "long.py")
    assert upper_bounds(project.context().repo) is None
