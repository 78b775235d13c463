"""perch as a part of another project's build."""

import shutil

from package.client import CHECKOUT, ClientCase


class FetchContent(ClientCase):
    def make_repository(self):
        """Holds the files as they are now, committed or not."""
        repository = self.folder / "repository"
        files = self.run_command("git", "-c", "safe.directory=*", "ls-files", "-z", "--cached",
                                 "--others", "--exclude-standard", cwd=CHECKOUT).stdout
        for name in files.split("\0"):
            if (CHECKOUT / name).is_file():
                (repository / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(CHECKOUT / name, repository / name)
        git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=")
        self.run_command(*git, "init", "--initial-branch=main")
        self.run_command(*git, "add", ".")
        self.run_command(*git, "commit", "--message=Copy the checkout")
        return repository

    def test_from_a_git_url(self):
        self.check_cmake_client(CHECKOUT / "examples",
                                f"-DREPOSITORY={self.make_repository().as_uri()}")
