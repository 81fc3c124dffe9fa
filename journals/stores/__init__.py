"""A client of fragment stores. It lists and deletes files, and reads no content."""
