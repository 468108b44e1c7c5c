"""Tiny models of real architectures, with random weights."""

import io

import sentencepiece
import torch
import transformers as t
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers


def build(folder):
    torch.manual_seed(0)
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer, bpe.decoder = (
        pre_tokenizers.ByteLevel(add_prefix_space=False),
        decoders.ByteLevel(),
    )
    corpus = '<svg viewBox="0 0 9 9"><use href="#wP" x="1" y="2"/><circle cx/><!--Image--> There is a Answer'
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=320,
        special_tokens=["<s>", "</s>"],
        initial_alphabet=alphabet,
        show_progress=False,
    )
    bpe.train_from_iterator([corpus], trainer)
    tokenizer = t.PreTrainedTokenizerFast(tokenizer_object=bpe, bos_token="<s>", eos_token="</s>")
    sizes = {
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
    }
    text = sizes | {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 1}
    text |= {"max_position_embeddings": 2048, "initializer_range": 0.15}
    for name, model in {
        "llama": t.LlamaForCausalLM(t.LlamaConfig(**text, num_key_value_heads=2)),
        "neox": t.GPTNeoXForCausalLM(t.GPTNeoXConfig(**text)),
        "mistral": t.MistralForCausalLM(
            t.MistralConfig(**text, num_key_value_heads=2, sliding_window=16)
        ),
    }.items():
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)

    # As ChessGPT and Vicuna are stored: only .bin weights and, for Vicuna, a sentencepiece model.
    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([corpus]), model_writer=pieces, model_type="bpe", vocab_size=330,
        byte_fallback=True, minloglevel=2,
    )  # fmt: skip
    vicuna = t.LlamaForCausalLM(
        t.LlamaConfig(**text | {"vocab_size": 330, "max_position_embeddings": 4096})
    )
    chessgpt = t.GPTNeoXForCausalLM(t.GPTNeoXConfig(**text))
    for name, model in {"vicuna": vicuna, "chessgpt": chessgpt}.items():
        model.config.save_pretrained(folder / name)
        torch.save(model.half().state_dict(), folder / name / "pytorch_model.bin")
    tokenizer.save_pretrained(folder / "chessgpt")
    (folder / "vicuna" / "tokenizer.model").write_bytes(pieces.getvalue())
    (folder / "vicuna" / "tokenizer_config.json").write_text(
        '{"tokenizer_class": "LlamaTokenizer"}'
    )
    t.ResNetConfig().save_pretrained(folder / "resnet")
    t.Idefics3Config().save_pretrained(folder / "smolvlm")

    vision, side = sizes | {"image_size": 28, "patch_size": 14}, {"height": 28, "width": 28}
    _llava(folder / "llava", bpe, text, vision)
    words = sizes | {"vocab_size": 8, "bos_token_id": 0, "eos_token_id": 1}
    t.CLIPModel(t.CLIPConfig(text_config=words, vision_config=vision)).save_pretrained(
        folder / "clip"
    )
    t.CLIPImageProcessorPil(size={"shortest_edge": 28}, crop_size=side).save_pretrained(
        folder / "clip"
    )
    t.ViTModel(t.ViTConfig(**vision)).save_pretrained(folder / "vit")
    t.ViTImageProcessorPil(size=side).save_pretrained(folder / "vit")


def _llava(folder, bpe, text, vision):
    """As in LLaVA 1.5, its template ends a turn with no token."""
    tokenizer = t.PreTrainedTokenizerFast(
        tokenizer_object=bpe,
        bos_token="<s>",
        eos_token="</s>",
        pad_token="<pad>",
        extra_special_tokens={"image_token": "<image>"},
    )
    template = (
        "{% for m in messages %}{{ m.role }}: {% for c in m.content %}{{ c.text or '<image>' }} {% endfor %}"
        "{% endfor %}{% if add_generation_prompt %}assistant:{% endif %}"
    )
    pictures = t.CLIPImageProcessorPil(
        size={"shortest_edge": 28}, crop_size={"height": 28, "width": 28}
    )
    t.LlavaProcessor(
        pictures,
        tokenizer,
        patch_size=14,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=template,
    ).save_pretrained(folder)
    config = t.LlavaConfig(
        vision_config=t.CLIPVisionConfig(**vision), text_config=t.LlamaConfig(**text | {"vocab_size": len(tokenizer)}),
        image_token_index=tokenizer.image_token_id,
    )  # fmt: skip
    t.LlavaForConditionalGeneration(config).save_pretrained(folder)


def sdxl():
    import diffusers as d

    torch.manual_seed(0)
    letters = "abcdefghijklmnopqrstuvwxyz.,"
    pieces = ["<|startoftext|>", "<|endoftext|>", *letters, *(f"{c}</w>" for c in letters)]
    tokenizer = t.CLIPTokenizer(
        vocab={p: i for i, p in enumerate(pieces)}, merges=[], model_max_length=77
    )
    text = t.CLIPTextConfig(
        vocab_size=len(pieces), hidden_size=8, intermediate_size=16, projection_dim=8,
        num_hidden_layers=2, num_attention_heads=2, bos_token_id=0, eos_token_id=1,
    )  # fmt: skip
    unet = d.UNet2DConditionModel(
        sample_size=16, block_out_channels=(8, 16), layers_per_block=1, norm_num_groups=4,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"), attention_head_dim=2,
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"), cross_attention_dim=16,
        addition_embed_type="text_time", addition_time_embed_dim=4,
        projection_class_embeddings_input_dim=32,
    )  # fmt: skip
    vae = d.AutoencoderKL(
        block_out_channels=(8, 8), norm_num_groups=4,
        down_block_types=["DownEncoderBlock2D"] * 2, up_block_types=["UpDecoderBlock2D"] * 2,
    )  # fmt: skip
    encoders = t.CLIPTextModel(text), t.CLIPTextModelWithProjection(text)
    return d.StableDiffusionXLPipeline(
        vae, *encoders, tokenizer, tokenizer, unet, d.EulerDiscreteScheduler()
    )
