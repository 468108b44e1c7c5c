"""OpenAI's Images API: DALL·E 3 and its successors."""

import base64
from collections.abc import Mapping
from typing import Any

import httpx
from PIL import Image

from chainofimages._core.errors import ChainOfImagesError, DrawingError, LimitError, ServiceError
from chainofimages._core.pixels import from_data_url, opened
from chainofimages._core.values import Usage
from chainofimages._runtime.http import Service, StatusError, reading
from chainofimages._runtime.identity import call_repr, repr_with
from chainofimages._runtime.keys import for_openai_api

_CURRENT = "gpt-image-2.6-flare"
_REFUSALS = ("content_policy_violation", "moderation_blocked", "contentFilter")
_LONGEST_PROMPT, _LONGEST_FOR_DALLE = 32_000, 4_000  # characters
_LONGEST_SIDE = 8192  # pixels


class OpenAIImages:
    """Paints with a hosted model. The other arguments are those of `OpenAIChat`.

    Args:
        model: `"dall-e-3"` works on servers that still offer it; OpenAI and Azure retired it.
        size: Such as `"1024x1024"`.
        quality: `"standard"` or `"hd"` for DALL·E 3; from `"low"` to `"max"` for its successors.
        style: `"vivid"` or `"natural"`, for DALL·E 3 only.
        response_format: `"b64_json"` (the default) or `"url"`, for DALL·E 3 only.
    """

    def __init__(
        self,
        model: str = _CURRENT,
        *,
        size: str | None = None,
        quality: str | None = None,
        style: str | None = None,
        response_format: str | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        extra: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        client: httpx.Client | None = None,
        timeout: float = 600,
        max_retries: int = 2,
    ) -> None:
        self._model = model
        self._dalle = model.startswith("dall-e")
        if model.startswith("gpt-image") and (style or response_format):
            raise ValueError(f"style and response_format are DALL·E's; {model} takes neither.")
        response_format = response_format or ("b64_json" if self._dalle else None)
        given = {
            "size": size,
            "quality": quality,
            "style": style,
            "response_format": response_format,
        }
        self._fields = {name: value for name, value in given.items() if value} | dict(extra or {})
        if self._fields.get("n", 1) != 1:
            raise ValueError(
                "n must be 1: a scene is one picture, and the others would be paid for."
            )
        address, key = for_openai_api(base_url, api_key)
        self._service = Service(
            address,
            key=key,
            headers=headers,
            client=client,
            timeout=timeout,
            max_retries=max_retries,
            extra=self._fields,
        )

    def imagine(self, prompt: str, /) -> Image.Image:
        """Return the picture. `image.info` has its `usage`, and any `revised_prompt`."""
        most = _LONGEST_FOR_DALLE if self._dalle else _LONGEST_PROMPT
        if len(prompt) > most:
            raise LimitError(
                f"The scene has {len(prompt):,} characters, and {self._model} takes {most:,}."
            )
        data = self._generate(prompt)
        with reading(data, "a picture"):
            item = data["data"][0]
            tokens = data.get("usage") or {}
            image = self._decode(item.get("b64_json") or item["url"])
            read = int(tokens.get("input_tokens") or tokens.get("prompt_tokens") or 0)
            written = int(tokens.get("output_tokens") or tokens.get("completion_tokens") or 0)
        usage = Usage(input_tokens=read, output_tokens=written, unreported_calls=int(not read))
        image.info["usage"] = usage
        if item.get("revised_prompt"):
            image.info["revised_prompt"] = str(item["revised_prompt"])
        return image

    def _decode(self, given: str) -> Image.Image:
        """From base64, a `data:` URL, or a URL to download."""
        try:
            if given.startswith("data:"):
                content = from_data_url(given)
            else:
                content = self._service.download(given) if ":" in given else base64.b64decode(given)
            image = opened(content)
            if max(image.size) > _LONGEST_SIDE:
                raise LimitError(
                    f"{self._model} returned a picture above {_LONGEST_SIDE:,} px a side."
                )
            return image.convert("RGBA" if image.has_transparency_data else "RGB")
        except (OSError, ValueError, SyntaxError) as error:
            raise ServiceError(f"{self._model} returned a corrupt picture: {error}") from error

    def _generate(self, prompt: str) -> dict[str, Any]:
        try:
            body = {"model": self._model, "prompt": prompt} | self._fields
            return self._service.post("images/generations", body, costly=True)
        except StatusError as error:
            if error.code in _REFUSALS:
                raise DrawingError(f"The content policy refused the scene. {error}") from error
            gone = error.param == "model" or error.code in (
                "model_not_found",
                "DeploymentNotFound",
                "ModelDeprecated",
            )
            # A server that has dropped the model may complain first about a field only it takes.
            if self._dalle and (gone or error.code == "unknown_parameter"):
                raise ChainOfImagesError(
                    f"{self._model} was retired by Azure on 2026-03-04 and by OpenAI on "
                    f'2026-05-12. Use a current model, such as "{_CURRENT}". {error}'
                ) from error
            raise

    def __repr__(self) -> str:
        call = call_repr(self, self._model, base_url=self._service.address, extra=self._fields)
        return repr_with(
            call, api_version=self._service.api_version, query=self._service.query_digest
        )
