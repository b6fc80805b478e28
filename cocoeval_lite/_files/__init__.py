"""Find and open files, whatever format they hold: paths, folders, image sets and class lists."""
