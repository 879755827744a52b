"""One reader per file layout. Each yields rows, which `rows.assemble` turns into dialogues."""
