"""The functions behind the commands that span packages."""
