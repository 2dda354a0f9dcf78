def reference(fields, params, origin, domain):
    a, b = fields["a"], fields["b"]
    a[:, 1:, 1] = 2.0 * b[:, 1:, 0]
    b[:, 1:, 0] = a[:, :-1, 1]
