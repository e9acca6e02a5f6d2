"""Padded and packed batches from a Dataset with its own collate function."""

import torch
from course import IDS, WORDS
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from torch.utils import data


class Tagged(data.Dataset):
    def __len__(self):
        return len(IDS)

    def __getitem__(self, index):
        words = torch.tensor(IDS[index])
        return words, words % 3


def collate(examples):
    words, tags = zip(*examples)
    lengths = [len(sentence) for sentence in words]
    return pad_sequence(words, True), pad_sequence(tags, True, padding_value=-1), lengths


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(len(WORDS), 6, padding_idx=0)
        self.lstm = nn.LSTM(6, 5, num_layers=2, bidirectional=True, batch_first=True)
        self.output = nn.Linear(10, 3)

    def forward(self, words, lengths):
        packed = pack_padded_sequence(self.embedding(words), lengths, True, enforce_sorted=False)
        states, _ = pad_packed_sequence(self.lstm(packed)[0], batch_first=True)
        return self.output(states)


model = Tagger()
optimizer = torch.optim.RMSprop(model.parameters(), lr=0.005)
for _ in range(10):
    for words, tags, lengths in data.DataLoader(Tagged(), batch_size=3, collate_fn=collate):
        loss = nn.CrossEntropyLoss(ignore_index=-1)(model(words, lengths).permute(0, 2, 1), tags)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        print(loss.item())
