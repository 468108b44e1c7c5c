"""OpenAI's Images API: DALL·E 3 and its successors."""

import base64
from collections.abc import Mapping
from typing import Any

import httpx
from PIL import Image

from chainofimages._core.errors import ChainOfImagesError, ServiceError
from chainofimages._core.images import on_white, opened
from chainofimages._runtime.http import RefusalError, openai_service, reading
from chainofimages._runtime.identity import spelled, with_more

_CURRENT = "gpt-image-2.6-flare"
_REFUSALS = ("content_policy_violation", "moderation_blocked", "contentFilter")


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
        client: httpx.Client | None = None,
        timeout: float = 600,
        max_retries: int = 2,
    ) -> None:
        self._model, self._dalle = model, model.startswith("dall-e")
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
        self._service = openai_service(
            base_url,
            api_key,
            client=client,
            timeout=timeout,
            max_retries=max_retries,
            extra=self._fields,
        )

    def imagine(self, prompt: str, /) -> Image.Image:
        """Return the picture. `image.info` has the `revised_prompt`, if the server made one."""
        most = 4000 if self._dalle else 32000
        data = self._generate(prompt[:most])
        with reading(data, "a picture"):
            item = data["data"][0]
            encoded = item.get("b64_json")
            content = base64.b64decode(encoded) if encoded else self._service.download(item["url"])
        try:
            image = on_white(opened(content))
        except (OSError, ValueError) as error:
            raise ServiceError(
                f"{self._model} returned a file that is not a usable picture."
            ) from error
        image.info.clear()
        if item.get("revised_prompt"):
            image.info["revised_prompt"] = str(item["revised_prompt"])
        if len(prompt) > most:
            image.info["warnings"] = [f"The prompt was cut to {most:,} characters."]
        return image

    def _generate(self, prompt: str) -> dict[str, Any]:
        try:
            return self._service.post(
                "images/generations", {"model": self._model, "prompt": prompt} | self._fields
            )
        except RefusalError as error:
            if error.code in _REFUSALS:
                raise ChainOfImagesError(
                    f"The content policy refused the scene. {error}"
                ) from error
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
        call = spelled(self, self._model, base_url=self._service.address, extra=self._fields)
        return with_more(call, api_version=self._service.api_version)
