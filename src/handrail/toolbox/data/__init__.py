"""Importing users' spreadsheets and documents."""
