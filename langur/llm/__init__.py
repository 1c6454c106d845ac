"""The model layer. BAML and the price list are loaded by the first call that needs them."""

from langur.llm.config import LLMConfig
from langur.llm.model import Model

__all__ = ["LLMConfig", "Model", "choose_model"]


def choose_model(config: LLMConfig | Model | None) -> Model:
    """The model that `config` stands for. Without one, the environment decides."""
    if config is None:
        config = LLMConfig.from_environment()
    if not isinstance(config, LLMConfig):
        return config
    from langur.llm.client import BamlModel
    from langur.llm.local import LocalModel

    return LocalModel(config) if config.provider == "local" else BamlModel(config)
