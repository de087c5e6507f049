"""The rules by which format 1 was issued. They are frozen, so that its certificates verify as they always have."""
