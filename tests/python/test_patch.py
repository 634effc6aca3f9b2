"""A patched transformers model against the same model as it came."""

import copy

import pytest
import torch
import transformers
from small_models import ALL, FAMILIES, LENGTH, assert_same, make_batch, make_model, results
from torch.utils._python_dispatch import TorchDispatchMode

import tilegym_c
from tilegym_c import patch, unpatch

BATCHES = "whole", "right", "left", "both", "gaps", "packed"


def pair(family="llama", device="cpu", **changes):
    """Patched, and not."""
    theirs = make_model(family, **changes).to(device)
    ours = copy.deepcopy(theirs)
    patch(ours)
    return ours, theirs


class Calls(TorchDispatchMode):
    """The names of our operators that ran, and whether any had a dense mask."""

    def __init__(self):
        super().__init__()
        self.ops, self.has_dense_mask = set(), False

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.namespace == "tilegym":
            self.ops.add(operator._opname)
            self.has_dense_mask |= operator._opname == "fmha" and len(args) > 3 and args[3] is not None
        return operator(*args, **kwargs or {})


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gives_the_same_logits_loss_and_gradients(family, device):
    ours, theirs = pair(family, device)
    for kind in BATCHES if ALL or family in ("llama", "gpt_oss") else ("left", "packed"):
        batch = make_batch(kind, device)
        assert_same(results(ours, batch), results(theirs, batch))


@pytest.mark.parametrize("family", FAMILIES if ALL else ["llama"])
def test_in_bf16_the_error_is_within_twice_the_models_own(family, device):
    """Every expert is chosen, since rounding would change the choice. The errors are taken over many batches,
    since that of a few numbers may be near zero by chance."""

    def over_batches(model):
        runs = [results(model, make_batch(kind, device, seed)) for kind in BATCHES for seed in range(3)]
        return {name: torch.cat([run[name].flatten() for run in runs]).float() for name in runs[0]}

    ours, theirs = pair(family, device, num_experts_per_tok=4)
    exact, found, own = over_batches(theirs), over_batches(ours.bfloat16()), over_batches(theirs.bfloat16())
    ratios = {
        name: (found[name] - right).norm() / (own[name] - right).norm() for name, right in exact.items()
    }
    assert {name: ratio for name, ratio in ratios.items() if not ratio <= 2} == {}


@pytest.mark.parametrize("kind", BATCHES)
def test_our_ops_do_the_work_and_only_gaps_need_a_dense_mask(kind):
    with Calls() as calls:
        pair()[0](**make_batch(kind)).loss.backward()
    layers = {
        "rms_norm",
        "add_rms_norm",
        "rope",
        "swiglu",
        "fmha_varlen" if kind in ("packed", "left") else "fmha",
    }
    assert calls.ops == {*layers, *(f"{op}_backward" for op in layers), "linear_cross_entropy", "scale"}
    assert calls.has_dense_mask == (kind == "gaps")


@pytest.mark.parametrize(
    "name", ["input_layernorm", "post_attention_layernorm", "self_attn.k_proj", "mlp.up_proj"]
)
def test_a_hook_on_a_layer_that_would_be_fused_still_acts(name):
    ours, theirs = pair()
    for model in ours, theirs:
        model.model.layers[0].get_submodule(name).register_forward_hook(lambda layer, given, y: y * 1.5)
    batch = make_batch("whole")
    assert_same(results(ours, batch), results(theirs, batch))


def test_frozen_weights_get_no_gradient_and_the_others_their_own():
    ours, theirs = pair("qwen2")
    for model in ours, theirs:
        for name, parameter in model.named_parameters():
            parameter.requires_grad_(not name.endswith(("q_proj.weight", "v_proj.bias", "layernorm.weight")))
    batch = make_batch("whole")
    assert_same(results(ours, batch), results(theirs, batch))


@pytest.mark.parametrize("kind", ["whole", "left", "both", "packed"] if ALL else ["whole"])
@pytest.mark.parametrize("backend", ["aot_eager", "inductor"][: 1 + ALL])
def test_it_compiles_to_one_graph(kind, backend, device):
    ours, theirs = pair(device=device, num_hidden_layers=1)
    batch = make_batch(kind, device) | {"use_cache": False}
    compiled = torch.compile(ours, backend=backend, fullgraph=True)
    assert_same(results(ours, batch, compiled), results(theirs, batch))
    torch.compiler.reset()


def test_a_compiled_model_refuses_a_mask_with_gaps():
    compiled = torch.compile(pair(num_hidden_layers=1)[0], backend="eager", fullgraph=True)
    with pytest.raises(RuntimeError, match="attention_mask has a gap"):
        compiled(**make_batch("gaps") | {"use_cache": False})
    torch.compiler.reset()


if ALL:
    # Compiled on the CPU, Qwen3.5's linear attention fails in PyTorch 2.11, patched or not.
    @pytest.mark.parametrize("family", [family for family in FAMILIES if family != "qwen3_5_text"])
    def test_each_family_compiles_to_one_graph(family):
        ours, theirs = pair(family, output_router_logits=False)
        compiled = torch.compile(ours, backend="aot_eager", fullgraph=True)
        assert_same(results(ours, make_batch("right"), compiled), results(theirs, make_batch("right")))
        torch.compiler.reset()


@pytest.mark.parametrize("family", FAMILIES if ALL else ["llama", "gpt_oss", "olmoe"])
@pytest.mark.parametrize(("cache", "kind"), [("dynamic", "whole"), ("dynamic", "left"), ("static", "left")])
def test_generate(family, cache, kind, device):
    batch = make_batch(kind, device) | {"labels": None}
    options = {
        "max_new_tokens": 3,
        "do_sample": False,
        "output_logits": True,
        "return_dict_in_generate": True,
    }
    options |= {"cache_implementation": cache, "disable_compile": True}
    models = pair(family, device, output_router_logits=False)
    assert_same(*(model.eval().generate(**batch, **options).logits for model in models))


@pytest.mark.parametrize("is_reentrant", [False, True])
def test_gradient_checkpointing(is_reentrant):
    ours, theirs = pair()
    ours.gradient_checkpointing_enable({"use_reentrant": is_reentrant})
    assert_same(results(ours, make_batch("packed")), results(theirs, make_batch("packed")))


@pytest.mark.parametrize("kind", ["right", "packed"])
def test_attention_dropout_follows_the_generator_and_survives_checkpointing(kind, device):
    ours, theirs = (model.train() for model in pair(device=device, attention_dropout=0.5))
    batch = make_batch(kind, device)

    def seeded(seed):
        torch.manual_seed(seed)
        return results(ours, batch)

    with Calls() as calls:
        first = seeded(1)
    assert ("fmha_varlen_backward" if kind == "packed" else "fmha_backward") in calls.ops
    assert not torch.allclose(seeded(2)["logits"], first["logits"])
    ours.gradient_checkpointing_enable()
    assert_same(seeded(1), first)
    assert_same(results(ours.eval(), batch), results(theirs.eval(), batch))


@pytest.mark.parametrize("targets", [["q_proj", "gate_proj"], ["v_proj", "lm_head"]])
def test_lora_before_or_after_the_patch(targets):
    import peft

    def adapt(model):
        torch.manual_seed(2)
        config = peft.LoraConfig(r=2, target_modules=targets, init_lora_weights=False, task_type="CAUSAL_LM")
        return peft.get_peft_model(model, config)

    ours, theirs = map(adapt, pair(tie_word_embeddings=False))
    expected = results(theirs, make_batch())
    assert_same(results(ours, make_batch()), expected)
    assert any(each.part == "loss" for each in patch(theirs).left) == ("lm_head" in targets)
    assert_same(results(theirs, make_batch()), expected)


@pytest.mark.parametrize("family", FAMILIES if ALL else ["qwen3"])
def test_autocast(family):
    ours, theirs = pair(family, num_experts_per_tok=4)
    exact = results(theirs, make_batch())
    with torch.autocast("cpu", torch.bfloat16):
        found, own = (results(model, make_batch()) for model in (ours, theirs))
    assert found["logits"].dtype == own["logits"].dtype
    for name in "logits", "model.embed_tokens.weight":
        assert (found[name] - exact[name]).norm() <= 2 * (own[name] - exact[name]).norm()


def test_fine_tuning_follows_the_same_curve():
    def curve(model):
        optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3)
        for step in range(50):
            optimiser.zero_grad()
            loss = model(**make_batch(BATCHES[step % len(BATCHES)])).loss
            loss.backward()
            optimiser.step()
            yield loss.item()

    ours, theirs = (list(curve(model)) for model in pair())
    assert_same(ours, theirs)
    assert ours[-1] < ours[0] / 2


def test_neither_the_logits_nor_the_gated_layer_is_kept_for_the_backward_pass():
    def note(tensor):
        kept.append(tuple(tensor.shape))
        return tensor

    model, kept = pair(num_hidden_layers=1)[0], []
    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        model(**make_batch())
    by_token = [shape[-1] for shape in kept if shape[:-1] in ((2, LENGTH), (2 * LENGTH,))]
    assert by_token.count(model.config.intermediate_size) == 2  # the gate, and what it multiplies
    assert model.config.vocab_size not in by_token


def test_the_loss_takes_what_trainers_pass():
    ours, theirs = pair()
    batch = make_batch()
    nothing = torch.full_like(batch["labels"], -100)
    for changes in (
        {"num_items_in_batch": torch.tensor(7)},
        {"shift_labels": batch["labels"]},
        {"labels": nothing},
    ):
        found, expected = (results(model, batch | changes) for model in (ours, theirs))
        assert found["loss"].isnan() == expected["loss"].isnan() == ("labels" in changes)
        assert_same(
            *(
                {name: x.nan_to_num() if name == "loss" else x for name, x in each.items()}
                for each in (found, expected)
            )
        )
    assert ours(**batch).logits is None
    assert_same(ours(**batch, return_dict=False)[:2], theirs(**batch, return_dict=False)[:2])
    assert_same(ours.eval()(**batch).logits, theirs(**batch).logits)


def test_what_no_op_computes_goes_to_the_models_own_code():
    ours, theirs = pair(num_hidden_layers=1)
    batch = make_batch("right")
    theirs.set_attn_implementation("eager")
    assert_same(*(model(**batch, output_attentions=True).attentions for model in (ours, theirs)))
    with Calls() as calls:
        assert_same(results(ours.double(), batch), results(theirs.double(), batch))
    assert not calls.ops


def test_a_mask_of_the_callers_own_gets_its_gradient():
    (ours, theirs), batch = pair(), make_batch()
    masks = [torch.linspace(-2, 2, 144).view(1, 1, 12, 12).requires_grad_() for _ in range(2)]
    for model, mask in zip((ours, theirs), masks, strict=True):
        model(**batch | {"attention_mask": mask}).loss.backward()
    assert_same(*(mask.grad for mask in masks))


def test_tokens_that_see_later_ones_get_a_dense_mask():
    for changes in {"use_bidirectional_attention": True}, {"is_causal": False}:
        assert_same(*(results(model, make_batch("right")) for model in pair("gemma3_text", **changes)))


def test_the_report_says_what_is_left_and_why():
    model = make_model(hidden_act="relu", head_dim=264)
    model.model.norm.__class__ = type("OwnNorm", (type(model.model.norm),), {"forward": lambda _, x: x})
    assert str(patch(model, leave="rope")).splitlines() == [
        "replaced loss in 1 LlamaForCausalLM",
        "replaced norm in 4 LlamaRMSNorm",
        "left rope in 2 LlamaAttention: it was asked to be left",
        "left attention in 2 LlamaAttention: its heads are wider than 256",
        "left activation in 2 LlamaMLP: no op gates by ReLU here",
        "left norm in 1 OwnNorm: tilegym does not know its code",
    ]
    with Calls() as calls:
        model(**make_batch())
    assert calls.ops == {"rms_norm", "add_rms_norm", "linear_cross_entropy"}
    with pytest.raises(tilegym_c.NotFoundError, match="no part 'norms'"):
        patch(model, leave=["norms"])
    with pytest.raises(tilegym_c.ArgumentError, match="expected a torch"):
        patch("a model's name")


def test_a_patch_is_not_saved_and_can_be_undone(tmp_path):
    ours, theirs = pair("olmoe")
    for name, model in {"ours": ours, "theirs": theirs}.items():
        model.save_pretrained(tmp_path / name)
    for file in (tmp_path / "theirs").iterdir():
        assert file.read_bytes() == (tmp_path / "ours" / file.name).read_bytes()

    twin = copy.deepcopy(ours)
    patch(ours)
    unpatch(ours)
    with Calls() as calls:
        torch.testing.assert_close(results(ours, make_batch()), results(theirs, make_batch()), rtol=0, atol=0)
    assert not calls.ops
    assert_same(results(twin, make_batch()), results(theirs, make_batch()))
    unpatch(twin)
    assert twin.config._attn_implementation == "sdpa"


if ALL:  # it fetches the model

    def test_a_real_model_writes_the_same_text(device):
        name = "HuggingFaceTB/SmolLM2-135M-Instruct"
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(device)
        prompts = tokenizer(["The capital of France is", "Once"], padding=True, return_tensors="pt").to(
            device
        )
        expected = model.generate(**prompts, max_new_tokens=16, do_sample=False)
        assert not patch(model).left
        assert model.generate(**prompts, max_new_tokens=16, do_sample=False).equal(expected)
