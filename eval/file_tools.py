"""A real MCP server over one folder of text files, for the layers' tasks to work on."""

import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

_READS = ToolAnnotations(read_only_hint=True)


def file_server(folder: Path) -> MCPServer[None]:
    server: MCPServer[None] = MCPServer("depot", log_level=None)

    def named(name: str) -> Path:
        if Path(name).name != name or not name.strip("."):
            raise ToolError(f"{name!r} is not a plain file name.")
        return folder / name

    def existing(name: str) -> Path:
        if not (path := named(name)).is_file():
            raise ToolError(f"There is no file named {name!r}.")
        return path

    @server.tool(annotations=_READS, structured_output=False)
    def list_files() -> str:
        """List the names of the files."""
        return "\n".join(sorted(path.name for path in folder.iterdir()))

    @server.tool(annotations=_READS, structured_output=False)
    def read_file(name: str) -> str:
        """Read a file."""
        return existing(name).read_text("utf-8")

    @server.tool(annotations=ToolAnnotations(destructive_hint=False), structured_output=False)
    def append_line(name: str, text: str) -> str:
        """Add a line to the end of a file."""
        with named(name).open("a", encoding="utf-8") as file:
            file.write(f"{text}\n")
        return f"Added to {name}."

    @server.tool(annotations=ToolAnnotations(destructive_hint=True), structured_output=False)
    def delete_file(name: str) -> str:
        """Delete a file."""
        existing(name).unlink()
        return f"Deleted {name}."

    return server


if __name__ == "__main__":
    file_server(Path(sys.argv[1])).run()
