"""SVG's static vocabulary. Anything else never reaches a rasterizer."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHAPES = _names("path rect circle ellipse line polyline polygon")
GRADIENTS = _names("linearGradient radialGradient")
INLINE = _names("b i u em strong span sub sup br")  # HTML that strays into labels
UNSEEN = _names("style title desc metadata view")
NOT_STATIC = _names("script animate animatetransform animatemotion set")  # in no still picture
ELEMENTS = SHAPES | GRADIENTS | _names("""
    svg g defs symbol use switch a image text tspan tref textPath marker stop clipPath mask pattern
    filter feBlend feColorMatrix feComponentTransfer feComposite feConvolveMatrix feDiffuseLighting
    feDisplacementMap feDistantLight feDropShadow feFlood feFuncA feFuncB feFuncG feFuncR
    feGaussianBlur feImage feMerge feMergeNode feMorphology feOffset fePointLight
    feSpecularLighting feSpotLight feTile feTurbulence grid
""")  # fmt: skip

LENGTHS = _names("""
    x y cx cy r rx ry x1 y1 x2 y2 dx dy fx fy fr width height markerWidth markerHeight font-size
    stroke-width stroke-dasharray stroke-dashoffset letter-spacing word-spacing offset opacity
    fill-opacity stroke-opacity stop-opacity flood-opacity
""")
COLOURS = _names("fill stroke color stop-color flood-color lighting-color")
TRANSFORMS = _names("transform gradientTransform patternTransform")
ONLY_IN_STYLE = _names("mix-blend-mode isolation font-kerning font")  # where resvg looks for them
SPACE = "{http://www.w3.org/XML/1998/namespace}space"  # xml:space, once it is parsed
ATTRIBUTES = {SPACE} | LENGTHS | COLOURS | TRANSFORMS | _names("""
    id href d points viewBox preserveAspectRatio display visibility overflow transform-origin
    fill-rule clip-rule clip-path clipPathUnits mask mask-type maskUnits maskContentUnits filter
    stroke-linecap stroke-linejoin stroke-miterlimit paint-order vector-effect shape-rendering
    image-rendering marker-start marker-mid marker-end markerUnits refX refY orient gradientUnits
    spreadMethod patternUnits patternContentUnits requiredExtensions requiredFeatures
    systemLanguage font-family font-weight font-style font-variant font-stretch kerning direction
    text-anchor text-decoration text-rendering dominant-baseline alignment-baseline baseline-shift
    writing-mode unicode-bidi rotate textLength lengthAdjust startOffset side path
    filterUnits primitiveUnits color-interpolation-filters in in2 result mode type values operator
    k1 k2 k3 k4 tableValues slope intercept amplitude exponent order kernelMatrix divisor bias
    targetX targetY edgeMode preserveAlpha kernelUnitLength surfaceScale diffuseConstant
    specularConstant specularExponent azimuth elevation z pointsAtX pointsAtY pointsAtZ scale seed
    limitingConeAngle xChannelSelector yChannelSelector stdDeviation radius baseFrequency
    numOctaves stitchTiles
""")  # fmt: skip

# The CSS properties that are drawn as a browser does. Any other is damage, or decoration.
DRAWN_CSS = COLOURS | ONLY_IN_STYLE | {SPACE} | _names("""
    x y cx cy r rx ry width height opacity fill-opacity stroke-opacity stop-opacity flood-opacity
    stroke-width stroke-dasharray stroke-dashoffset stroke-linecap stroke-linejoin stroke-miterlimit
    fill-rule clip-rule clip-path mask mask-type filter marker-start marker-mid marker-end d
    transform transform-origin display visibility overflow paint-order vector-effect
    font-size font-family font-weight font-style font-variant font-stretch letter-spacing
    word-spacing direction unicode-bidi writing-mode text-anchor text-decoration dominant-baseline
    alignment-baseline baseline-shift color-interpolation-filters background background-color
    background-image
""")  # fmt: skip
# These change no meaning, and neither do the properties whose names start with them and a hyphen.
DECORATIVE_CSS = _names("""
    cursor transition animation pointer-events user-select will-change touch-action outline border
    box-shadow box-sizing text-shadow margin padding max min position top left right bottom z-index
    flex align justify vertical-align float aspect-ratio line-height white-space text-align
    text-transform text-indent text-overflow font color-scheme color-interpolation shape-rendering
    text-rendering image-rendering color-rendering enable-background backface-visibility contain
    background-size background-repeat background-position text-decoration overflow word
""")  # fmt: skip

_TAGS = {name.lower(): name for name in (*ELEMENTS, "foreignObject")}
_KEYS = {name.lower().replace("-", ""): name for name in ATTRIBUTES}


def tag(name: str) -> str:
    return _TAGS.get(name.lower(), name.lower())


def attribute(name: str) -> str:
    """SVG's own spelling of a name in any case, so that `strokeWidth` and `viewbox` work."""
    return _KEYS.get(name.lower().replace("-", ""), name.lower())


def is_known_css(name: str) -> bool:
    parts = name.split("-")
    starts = {"-".join(parts[:count]) for count in range(1, len(parts) + 1)}
    return name in DRAWN_CSS or name.startswith("-") or not starts.isdisjoint(DECORATIVE_CSS)
