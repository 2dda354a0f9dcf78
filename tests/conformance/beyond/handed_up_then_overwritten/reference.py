def reference(fields, params, origin, domain):
    fields["b"][:, :3, 3] = fields["a"][:, 3:6, 0]
