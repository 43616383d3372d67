"""The fusion's constants."""


class T:
    rho, c, c1, h = 1.3, 5, 1.5, 0.2
    vs, dil, up, lo, hi, nz, wk, inv, see, veil, far = 0.6, 1, 1, 1.1, 1.4, 0.5, 2, 1.25, 0.6, 1, 1
    sharp, wn, fill = 0.45, 0.5, 1
    halo = 0.03, 0.06, 0.12, 0.2
