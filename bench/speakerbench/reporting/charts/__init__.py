"""Charts. Each is described once and laid out once, as marks that SVG and PDF both paint.

The page's SVG thus needs no plotting library, and matplotlib lays nothing out, which is where a
figure's time usually goes.
"""
