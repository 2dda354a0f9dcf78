def reference(fields, params, origin, domain):
    a = fields["a"]
    a[2:] = a[1:-1].copy()
    fields["b"][2:] = a[2:] - a[1:-1]
