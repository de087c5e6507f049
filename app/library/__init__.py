"""This package is what `import ergocert` gives: fits and certificates in this process, and a service's client."""
