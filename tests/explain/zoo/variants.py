"""The zoo. Each program is one of the sound scripts in this folder, with some text replaced."""

from pathlib import Path
from typing import NamedTuple


class Program(NamedTuple):
    script: str
    edits: dict[str, str]
    kind: str | None = None
    blamed: str = "backward()"  # a part of the line that the finding must name

    @property
    def source(self):
        text = (Path(__file__).parent / f"{self.script}.py").read_text("utf-8")
        for old, new in self.edits.items():
            assert text.count(old) == 1, old
            text = text.replace(old, new)
        return text


def variant_of(script):
    return lambda *details: Program(script, *details)


points, by_hand, text, lm = map(
    variant_of, ["classifier", "by_hand", "sentences", "language_model"]
)
translator, tagger = variant_of("translator"), variant_of("tagger")

LOSS, OUT, MODEL = "F.cross_entropy(scores, y[batch])", "return self.out(h)", "model = Net()"
ADAM, STEP, CLEAR = "Adam(model.parameters(), lr=0.01)", "optimizer.step()", "optimizer.zero_grad()"
HIDDEN, ORDER, DROP = "self.hidden(x).relu()", "torch.randperm(640)", "self.drop(h)"
WEIGHTS = "weight=torch.tensor([1.0, 2.0, 3.0])"
ACCUMULATE = {CLEAR: "pass", STEP: f"if step % 5 == 4: {STEP}; {CLEAR}"}
POOL, MEAN = "(h * real).sum(1) / lengths[:, None]", "(h * real).sum(1)"
LAST = "self.lstm(h)[0][torch.arange(len(ids)), lengths - 1]"
PACKED = "self.lstm(nn.utils.rnn.pack_padded_sequence(h, lengths, True, False))[1][0]"
BOTH_WAYS = {"LSTM(16, 16,": "LSTM(16, 8, bidirectional=True,"}
ATTEND = "self.block(h, src_key_padding_mask=ids == 0)[:, 0]"
UNPADDED = {"randint(2, 13,": "randint(12, 13,"}
TIME_FIRST = {"16, batch_first=True": "16"}
RECUR = "h, state = lstm(embed(ids), state and [part.detach() for part in state])"

FED = {"target[:, t - 1]": "target[:, t]"}
SUMMED = "sum(F.cross_entropy(scores, target[:, t]) for t, scores in enumerate(steps, 1))"
STACKED = {SUMMED: "F.cross_entropy(torch.stack(steps, 2), target[:, 1:])"}
TIME_MAJOR = {SUMMED: "F.cross_entropy(torch.cat(steps), target[:, 1:].T.flatten())"}
FILLED_IN = {
    ", []": ", torch.zeros(6, 16, 12)",
    "steps.append(scores)": "steps[t] = scores",
    SUMMED: "F.cross_entropy(steps[1:].view(-1, 12), target.T[1:].flatten())",
}
ONE_BY_ONE = {".split(16)": "[:12].split(1)", "(2, 12, (160, 5))": "(2, 12, (160, 7))"}
ONE_HOT = {
    "self.words = nn.Embedding(12, 12)": "pass",
    "self.words(token)": "F.one_hot(token, 12).float()",
}
ENDED = {
    "sources.flip(1)": "sources.flip(1) * (torch.arange(5) < torch.randint(2, 6, (160, 1)))",
    SUMMED: "F.cross_entropy(torch.stack(steps, 2), target[:, 1:], ignore_index=0)",
}
LOOKED_UP_FIRST = {
    "self.words(token)": "token",
    "    for t in range": "    vectors = decoder.words(target)\n    for t in range",
}
COPYING = {"sources.flip(1)": "sources"}
ENCODER_IN_A_LOOP = {
    "encoder(sources[batch]), []": "None, []\n"
    "    for token in sources[batch].T: h = decoder(token, h)[1]"
}
SWAP, TAGS = "scores.transpose(1, 2)", "tags[batch]"
FLAT = {TAGS: f"{TAGS}.flatten()"}
BY_STEPS = {"out(h)": "torch.stack([out(one) for one in h.unbind(1)], 1)"}
CONVOLVED = {"nn.Linear(16, 4)": "nn.Conv1d(16, 4, 1)", "out(h)": "out(h.transpose(1, 2))"}
TAGGED_TIME_FIRST = {"embed(words[batch])": "embed(words[batch].T)"} | TIME_FIRST
LONG = {"range(4)": "range(18)"}  # 360 updates
APART = LONG | {"model(x[batch])": "model(x[torch.randperm(640)[:32]])"}
LABELS = "(x @ torch.randn(10, 3)).argmax(1)"
UNEVEN = {LABELS: "(x[:, 0] > 0.8).long() + (x[:, 0] > 1.5)"}
YES_OR_NO = {
    "Linear(32, 3)": "Linear(32, 1)",
    LOSS: "F.binary_cross_entropy_with_logits(scores[:, 0], y[batch].sign() * 1.0)",
}
REGRESSION = {
    "Linear(32, 3)": "Linear(32, 1)",
    LABELS: "x[:, 0] + 3",
    LOSS: "F.mse_loss(scores[:, 0], y[batch])",
}


def forced_at_random(token):
    """Teacher forcing for about half of the steps. The others get the last prediction."""
    chosen = f"{token} if t == 1 or torch.rand(1) < 0.6 else scores.argmax(1)"
    return {"target[:, t - 1]": chosen, "(160, 5)": "(160, 10)"}


def started_at(value, weights="model.parameters()"):
    return {MODEL: f"{MODEL}\nfor p in {weights}: nn.init.constant_(p, {value})"}


def scheduled(schedule):
    made = f"schedule = torch.optim.lr_scheduler.{schedule}"
    return {"for _ in": f"{made}\nfor _ in", STEP: f"{STEP}; schedule.step()"}


BUGGY = {
    "no backward": points({"loss.backward()": "pass"}, "no-gradient", "loss ="),
    "a loss made anew": points(
        {LOSS: f"torch.tensor({LOSS}.item(), requires_grad=True)"}, "no-gradient", "loss ="
    ),
    "scores made anew": points(
        {"model(x[batch])": "model(x[batch]).detach().requires_grad_()"}, "no-gradient", "loss ="
    ),
    "step once an epoch": points({f"    {STEP}": STEP}, "no-update"),
    "an epoch's schedule in each step": points(scheduled("StepLR(optimizer, 1, 0.1)"), "no-update"),
    "a schedule that ends early": points(
        scheduled("StepLR(optimizer, 1, 0.7)") | {"lr=0.01": "lr=0.003"}, "rate-too-low"
    ),
    "huge weights": points(
        {MODEL: f"{MODEL}\nfor p in model.parameters(): p.data *= 50"}, "large-scores"
    ),
    "one-hot times raw scores": points(
        {LOSS: "-(F.one_hot(y[batch], 3) * scores).sum(1).mean()"}, "no-logarithm", "loss ="
    ),
    "no step": points({STEP: "pass"}, "no-update"),
    "step not called": points({STEP: "optimizer.step"}, "no-update"),
    "cleared before step": points({STEP: f"{CLEAR}; {STEP}"}, "no-update"),
    "no zero_grad": points({CLEAR: "pass"}, "stale-gradient"),
    "zero_grad once an epoch": points({CLEAR: f"step or {CLEAR}"}, "stale-gradient"),
    "another model's optimizer": points(
        {"model.parameters()": "Net().parameters()"}, "not-optimized"
    ),
    "a layer left out": points(
        {"model.parameters()": "model.out.parameters()"}, "not-optimized", HIDDEN
    ),
    "a layer made in forward": points(
        {OUT: "return nn.Linear(32, 3)(h)"}, "not-optimized", "Linear"
    ),
    "a layer in a list": points(
        {"nn.Linear(10, 32)": "[nn.Linear(10, 32)]", "hidden(x)": "hidden[0](x)"},
        "not-optimized",
        "hidden[0]",
    ),
    "detach": points({DROP: f"{DROP}.detach()"}, "no-gradient", HIDDEN),
    "negated loss": points({LOSS: f"-{LOSS}"}, "uphill"),
    "likelihood with no minus": points(
        {LOSS: "scores.log_softmax(1)[range(32), y[batch]].mean()"}, "uphill"
    ),
    "Adam too fast": points({"lr=0.01": "lr=3"}, "rate-too-high"),
    "SGD too fast": points({ADAM: "SGD(model.parameters(), lr=30)"}, "rate-too-high"),
    "Adam too slow": points({"lr=0.01": "lr=1e-6"}, "rate-too-low"),
    "SGD too slow": points({ADAM: "SGD(model.parameters(), lr=1e-4)"}, "rate-too-low"),
    "a rate of zero": points({"lr=0.01": "lr=0"}, "rate-too-low"),
    "heavy decay": points({"lr=0.01": "lr=0.01, weight_decay=5"}, "weights-shrink"),
    "zero weights": points(started_at(0), "identical-units", HIDDEN),
    "constant weights": points(started_at(0.1) | {DROP: "h"}, "identical-units", HIDDEN),
    "dead units": points(started_at(-9, "[model.hidden.bias]"), "dead-relu", HIDDEN),
    "unscaled input": points(
        {HIDDEN: "self.hidden(x * 300 + 2000).tanh()"}, "unscaled-input", "hidden"
    ),
    "softmax twice": points({OUT: f"{OUT}.softmax(1)"}, "squashed-twice", OUT),
    "relu on the scores": points({OUT: f"{OUT}.relu()"}, "clipped-scores", OUT),
    "softmax over the batch": points(
        {OUT: f"{OUT}.log_softmax(0)", "F.cross_entropy": "F.nll_loss"}, "mixed-examples", OUT
    ),
    "view for transpose": points({DROP: "h.t().reshape(-1, 32)"}, "mixed-examples", OUT),
    "nll on raw scores": points({"F.cross_entropy": "F.nll_loss"}, "no-logarithm", "nll"),
    "weighted nll on raw scores": points(
        {LOSS: f"F.nll_loss(scores, y[batch], {WEIGHTS})"}, "no-logarithm", "nll"
    ),
    "nll on probabilities": points(
        {LOSS: "F.nll_loss(scores.softmax(1), y[batch])"}, "no-logarithm", "nll"
    ),
    "log of a negative": points({LOSS: "F.nll_loss(scores.log(), y[batch])"}, "not-finite"),
    "sorted by label": points({ORDER: "y.argsort()"}, "sorted-batches"),
    "labels shuffled apart": points(
        {"y[batch]": "y[torch.randperm(640)[:32]]", "range(4)": "range(12)"}, "not-learning"
    ),
    "p as the share to keep": points({"Dropout(0.2)": "Dropout(0.97)"}, "heavy-dropout"),
    "no train()": points({"model.train()": "pass"}, "dropout-off"),
    "no eval()": points({"model.eval()": "pass"}, "dropout-on", "model(x)"),
    "functional dropout": points({DROP: "F.dropout(h)"}, "dropout-on", "F.dropout"),
    "no eval() and no no_grad": text({POOL: ATTEND, "model.eval()": ""}, "dropout-on", "score ="),
    "broadcast error": by_hand({".squeeze(1)": ""}, "broadcast-loss", "loss ="),
    "added gradient": by_hand({"w -=": "w +="}, "uphill"),
    "never cleared": by_hand({"w.grad.zero_()": "pass"}, "stale-gradient"),
    "update of a copy": by_hand({"w -= 0.05 * w.grad": "moved = w - 0.05 * w.grad"}, "no-update"),
    "negated error": by_hand({"loss.backward": "(-loss).backward"}, "uphill"),
    "overflow": by_hand({"0.05": "5"}, "rate-too-high"),
    "padding averaged in": text({POOL: "h.mean(1)"}, "reads-padding", "self.embed(ids)"),
    "padding in front": text({POOL: "self.embed(ids.flip(1)).mean(1)"}, "reads-padding", "flip"),
    "undeclared padding": text(
        {POOL: "h.sum(1)", ", padding_idx=0": ""}, "reads-padding", "self.embed(ids)"
    ),
    "padding as last step": text(
        {POOL: "self.lstm(h)[0][:, -1]"}, "reads-padding", "self.embed(ids)"
    ),
    "attention to padding": text(
        {POOL: "self.block(h).mean(1)"}, "reads-padding", "self.embed(ids)"
    ),
    "LSTM across the batch": text({POOL: LAST} | TIME_FIRST, "mixed-examples", "self.lstm(h)"),
    "the same, frozen words": text(
        {POOL: LAST, "padding_idx=0)": "padding_idx=0).requires_grad_(False)"} | TIME_FIRST,
        "mixed-examples",
        "self.lstm(h)",
    ),
    "attention across the batch": text(
        {POOL: "self.block(h).mean(1)", "32, batch_first=True": "32"},
        "mixed-examples",
        "self.block(h)",
    ),
    "both directions viewed": text(
        {POOL: f"{PACKED}.view(-1, 16)"} | BOTH_WAYS, "mixed-examples", "self.out(pooled)"
    ),
    "time put first by a view": text(
        {POOL: "h.reshape(12, -1, 16).sum(0)"}, "mixed-examples", "self.out(pooled)"
    ),
    "ids put time first by a view": text(
        {POOL: "self.lstm(self.embed(ids.view(12, -1)))[0][0]"} | TIME_FIRST,
        "mixed-examples",
        "ids.view",
    ),
    "language model across the batch": lm(TIME_FIRST, "mixed-examples", RECUR),
    "targets not shifted": lm({"targets.reshape": "ids.reshape"}, "sees-target", "loss ="),
    "scores in another order": lm(
        {"out(h)": "out(h).transpose(0, 1)"}, "misaligned-targets", "loss ="
    ),
    "no causal mask": lm({RECUR: "h = block(embed(ids))"}, "sees-target", "block("),
    "bidirectional language model": lm(BOTH_WAYS, "sees-target", RECUR),
    "the encoder is never stepped": translator({"first.step()": "pass"}, "not-optimized", "lstm("),
    "one optimizer stepped twice": translator(
        {"second.step()": "first.step()"}, "not-optimized", "self.cell("
    ),
    "an optimizer forgotten wholly": translator(
        {"first.step()": "pass", "first.zero_grad()": "pass"}, "not-optimized", "lstm("
    ),
    "resumed, and never stepped again": translator(
        {
            "first.step()": "pass",
            "second = ": "for p in encoder.parameters(): first.state[p]['step'] = 9\nsecond = ",
        },
        "not-optimized",
        "lstm(",
    ),
    "fed its target": translator(FED, "sees-target", "loss ="),
    "fed its target, scores stacked": translator(FED | STACKED, "sees-target", "loss ="),
    "fed its target, time first": translator(FED | TIME_MAJOR, "sees-target", "loss ="),
    "fed its target, scores filled in": translator(FED | FILLED_IN, "sees-target", "loss ="),
    "fed its target, one sentence": translator(FED | ONE_BY_ONE, "sees-target", "loss ="),
    "fed its target, one-hot": translator(FED | ONE_HOT, "sees-target", "loss ="),
    "fed its target, with padding": translator(FED | ENDED, "sees-target", "loss ="),
    "fed its target at random": translator(
        forced_at_random("target[:, t]"), "sees-target", "loss ="
    ),
    "fed its target, looked up first": translator(
        LOOKED_UP_FIRST | {"target[:, t - 1]": "vectors[:, t]"}, "sees-target", "loss ="
    ),
    "an autoencoder fed its target": translator(
        FED | COPYING | ENCODER_IN_A_LOOP, "sees-target", "loss ="
    ),
    "classes put second by a view": tagger(
        {SWAP: "scores.view(16, 4, 9)"}, "misaligned-targets", "loss ="
    ),
    "the same, with nll_loss": tagger(
        {SWAP: "scores.log_softmax(2).reshape(16, 4, -1)", "cross_entropy": "nll_loss"},
        "misaligned-targets",
        "loss =",
    ),
    "the same, from a loop": tagger(
        BY_STEPS | {SWAP: "scores.view(16, 4, 9)"}, "misaligned-targets", "loss ="
    ),
    "the same, with no padding": tagger(
        {SWAP: "scores.view(16, 4, 9)", "randint(3, 10": "randint(9, 10"},
        "misaligned-targets",
        "loss =",
    ),
    "the same, in a language model": lm(
        {".reshape(-1, 20), targets.reshape(-1)": ".view(8, 20, 10), targets"},
        "misaligned-targets",
        "loss =",
    ),
    "transposed and then flattened": tagger(
        FLAT | {SWAP: f"{SWAP}.reshape(-1, 4)"}, "misaligned-targets", "loss ="
    ),
    "a convolution's scores flattened": tagger(
        FLAT | CONVOLVED | {SWAP: "scores.reshape(-1, 4)"}, "misaligned-targets", "loss ="
    ),
    "tags flattened batch first": tagger(
        FLAT | TAGGED_TIME_FIRST | {SWAP: "scores.view(-1, 4)"}, "misaligned-targets", "loss ="
    ),
    "next tokens flattened batch first": lm(
        {"embed(ids)": "embed(ids.T)"} | TIME_FIRST, "misaligned-targets", "loss ="
    ),
    "inputs shuffled apart": points(APART, "not-learning"),
    "the same, with uneven classes": points(APART | UNEVEN, "not-learning"),
    "the same, yes or no": points(APART | UNEVEN | YES_OR_NO, "not-learning"),
    "the same, in a regression": points(APART | REGRESSION, "not-learning"),
    "the same, with a summed loss": points(
        APART | UNEVEN | {LOSS: "F.cross_entropy(scores, y[batch], reduction='sum')"},
        "not-learning",
    ),
}

SOUND = {
    "classifier": points({}),
    "accumulation": points(ACCUMULATE),
    "sorted within one update": points(
        {ORDER: "y.argsort()", CLEAR: "pass", STEP: f"if step == 19: {STEP}; {CLEAR}"}
    ),
    "sorted full batch": points({f"{ORDER}.split(32)": "[y.argsort()] * 10"}),
    "one example at a time": points({f"{ORDER}.split(32)": f"{ORDER}[:60].split(1)"}),
    "warm-up": points(scheduled("LambdaLR(optimizer, lambda t: t / 80)")),
    "momentum": points({ADAM: "SGD(model.parameters(), lr=0.5, momentum=0.9)"}),
    "frozen layer": points({MODEL: f"{MODEL}\nmodel.hidden.requires_grad_(False)"}),
    "last layer at zero": points(started_at(0, "model.out.parameters()")),
    "BatchNorm": points({"nn.Dropout(0.2)": "nn.BatchNorm1d(32)"}),
    "BatchNorm by hand": points({DROP: "(h - h.mean(0)) / (h.std(0) + 0.01)"}),
    "weighted nll": points({LOSS: f"F.nll_loss(scores.log_softmax(1), y[batch], {WEIGHTS})"}),
    "smoothing and a penalty": points(
        {
            LOSS: "F.cross_entropy(scores, y[batch], label_smoothing=0.1)"
            " + 1e-3 * model.out.weight.square().sum()"
        }
    ),
    "cross-entropy by hand": points(
        {LOSS: "scores.logsumexp(1).mean() - scores.gather(1, y[batch, None]).mean()"}
    ),
    "one-hot cross-entropy": points(
        {LOSS: "-(F.one_hot(y[batch], 3) * scores.log_softmax(1)).sum(1).mean()"}
    ),
    "a head left aside": points(
        {"self.out = ": "self.aside = nn.Linear(32, 2); self.out = ", OUT: f"self.aside(h); {OUT}"}
    ),
    "log of softmax": points({LOSS: "-scores.softmax(1)[range(32), y[batch]].log().mean()"}),
    "policy gradient": points(
        {
            LOSS: "-(scores.log_softmax(1)[range(32), "
            "a := scores.softmax(1).multinomial(1)[:, 0]] * ((a == y[batch]) - 0.5)).mean()"
        }
    ),
    "two classes": points(
        {
            "Linear(32, 3)": "Linear(32, 1)",
            LOSS: "F.binary_cross_entropy_with_logits(scores, y[batch, None].sign() * 1.0)",
        }
    ),
    "in-batch negatives": points(
        {LOSS: "F.cross_entropy(scores @ model(x[batch]).T, torch.arange(32))"}
    ),
    "cosine negatives": points(
        {
            LOSS: "F.cross_entropy("
            "5 * F.cosine_similarity(scores[:, None], scores[None], dim=2), torch.arange(32))"
        }
    ),
    "Monte Carlo dropout": points(
        {"model.eval()": "pass", "(model(x).argmax": "((model(x) + model(x)).argmax"}
    ),
    "regression by hand": by_hand({}),
    "update through data": by_hand({"w -=": "w.data -="}),
    "masked mean": text({}),
    "sum of zero padding": text({MEAN: "h.sum(1)"}),
    "convolution": text(
        {POOL: "F.conv1d(h.transpose(1, 2), self.lstm.weight_ih_l0.view(16, 16, 4)).relu().amax(2)"}
    ),
    "last real step": text({POOL: LAST}),
    "packed": text({POOL: f"{PACKED}.transpose(0, 1).flatten(1)"} | BOTH_WAYS),
    "masked attention": text({POOL: ATTEND}),
    "time first": text(
        {POOL: "self.lstm(self.embed(ids.T))[0].mean(0)", "split(16)": "split(12)"}
        | TIME_FIRST
        | UNPADDED
    ),
    "tagger of one sentence": text(
        {
            POOL: "self.lstm(h)[0][0]",
            "labels[batch]": "words[batch][0] % 2",
            ".split(16)": "[:20].split(1)",
            "score = (": "score = 0 and (",
        }
        | UNPADDED
    ),
    "tagger with ignored padding": text(
        {
            POOL: "self.lstm(h)[0].flatten(0, 1)",
            "labels[batch]": "(words[batch] % 2).masked_fill(words[batch] == 0, -100).flatten()",
            "score = (": "score = 0 and (",
        }
    ),
    "carried state": lm({}),
    "language model, time first": lm(
        {"embed(ids)": "embed(ids.T)", "targets.reshape": "targets.T.reshape"} | TIME_FIRST
    ),
    "causal transformer": lm({RECUR: "h = block(embed(ids), causal)"}),
    "rivals": Program("rivals", {}),
    "translator": translator({}),
    "an encoder that joins in late": translator(
        {"first.step()": "second.state[decoder.out.bias].get('step', 0) > 7 and first.step()"}
    ),
    "an encoder at a rate of 0": translator(
        {"encoder.parameters(), lr=0.03": "encoder.parameters(), lr=0"}
    ),
    "a frozen encoder with an optimizer": translator(
        {"first.step()": "pass", "second = ": "encoder.requires_grad_(False)\nsecond = "}
    ),
    "decoder, scores stacked": translator(STACKED),
    "decoder, time first": translator(TIME_MAJOR),
    "decoder, scores filled in": translator(FILLED_IN),
    "decoder, one sentence": translator(ONE_BY_ONE),
    "decoder, one-hot": translator(ONE_HOT),
    "decoder, with padding": translator(ENDED),
    "teacher forcing at random": translator(forced_at_random("target[:, t - 1]")),
    "decoder, looked up first": translator(
        LOOKED_UP_FIRST | {"target[:, t - 1]": "vectors[:, t - 1]"}
    ),
    "autoencoder": translator(COPYING | STACKED),
    "autoencoder with one table": translator(COPYING | ENCODER_IN_A_LOOP),
    "each word twice": translator({"sources.flip(1)": "sources.repeat_interleave(2, 1)"}),
    "tagger": tagger({}),
    "tagger, flattened": tagger(FLAT | {SWAP: "scores.view(-1, 4)"}),
    "tagger, from a loop": tagger(BY_STEPS),
    "tagger, convolved": tagger(CONVOLVED | {SWAP: "scores"}),
    "tagger, time first": tagger(TAGGED_TIME_FIRST | {SWAP: "scores.permute(1, 2, 0)"}),
    "one layer for all the tags": tagger(
        {
            "nn.Linear(16, 4)": "nn.Linear(144, 36)",
            "out(h)": "out(h.flatten(1))",
            SWAP: "scores.view(16, 4, 9)",
            "randint(3, 10": "randint(9, 10",
        }
    ),
    "spelling corrector": tagger(
        {"words % 4": "words.masked_fill(words == 7, 8)", "Linear(16, 4)": "Linear(16, 21)"}
    ),
    "uneven classes": points(LONG | UNEVEN),
    "uneven yes or no": points(LONG | UNEVEN | YES_OR_NO),
    "a long regression": points(LONG | REGRESSION),
    "noisy labels": points(LONG | {LABELS: "(x[:, 0] + 2 * torch.randn(640) > 1).long()"}),
}
