"""An audit for people to read: HTML and Markdown, made from the records."""
