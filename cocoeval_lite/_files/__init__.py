"""Find and open files, whatever format they hold."""
