"""What `import ergocert` gives: fits and certificates in this process, and a client for a service."""
