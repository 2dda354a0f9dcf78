def reference(fields, params, origin, domain):
    surface = fields["a"][:, :, :1]
    fields["b"][:2] = -surface[:2] * surface[:2] + surface[2:]
