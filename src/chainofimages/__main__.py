"""`python -m chainofimages`, which is also how `accelerate launch` starts training."""

from chainofimages._cli import main

if __name__ == "__main__":
    raise SystemExit(main())
