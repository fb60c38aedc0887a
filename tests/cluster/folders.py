"""Puts files on HDFS and looks at them, through none of orework's code."""

from hdfs_native import Client

USER = "ann"


class Folder:
    """A new folder. As text it is the URL that a user would type."""

    def __init__(self, path):
        self.path, self.client = path, Client()
        self.client.mkdirs(path, create_parent=True)

    def __str__(self):
        return f"hdfs://{self.path}"

    def put(self, files):
        for name, content in files.items():
            with self.client.create(f"{self.path}/{name}") as file:
                file.write(content.encode() if isinstance(content, str) else content)
        return files

    def entries(self):
        """The status of each file and folder within, by its relative path."""
        found = self.client.list_status(self.path, recursive=True)
        return {each.path.removeprefix(f"{self.path}/"): each for each in found}

    def files(self):
        entries = sorted(self.entries().items())
        return {name: self.client.read(it.path).read() for name, it in entries if not it.isdir}

    def hidden(self):
        return [name for name in self.entries() if ".orework-" in name]
