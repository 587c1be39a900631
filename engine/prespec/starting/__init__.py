"""Start a spec from a template or a table, with what an editor and a pull request need beside it."""
