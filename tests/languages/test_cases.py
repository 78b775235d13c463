"""The .toml cases on each installed runtime, as the present user and as one without privileges."""

import tomllib

import languages

KINDS = {"python": "py", "jdk": "java", "node": "js"}


class Cases(languages.RuntimeCase):
    pass


def add_test(runtime, path, who):
    case = tomllib.loads(path.read_text(encoding="utf-8"))

    def test(self):
        self.use(runtime)
        if who == "unprivileged":
            self.drop_privileges()
        self.record_and_check(case)
    test.__doc__ = case["about"]
    setattr(Cases, f"test_{runtime}_{path.stem}_{who}".replace("-", "_").replace(".", "_"), test)


for prefix, kind in KINDS.items():
    for name in languages.installed(prefix):
        for source in sorted(languages.HERE.glob(f"{kind}-*.toml")):
            add_test(name, source, "plain")
            add_test(name, source, "unprivileged")
