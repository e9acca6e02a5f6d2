"""One example a step, with the spellings of older courses."""

import torch
import torch.nn as nn
from course import IDS, REVIEWS, STEPS, WORDS
from torch.autograd import Variable

float_type = torch.cuda.FloatTensor if torch.cuda.is_available() else torch.FloatTensor


class BagOfWords(nn.Module):
    def __init__(self, words, tags):
        super().__init__()
        self.embedding = nn.Embedding(words, tags)
        self.bias = nn.Parameter(torch.Tensor(tags).type(float_type))
        nn.init.normal_(self.bias, std=0.1)
        nn.init.xavier_uniform_(self.embedding.weight)

    def forward(self, words):
        return (torch.sum(self.embedding(words), dim=0) + self.bias).view(1, -1)


model = BagOfWords(len(WORDS), 2)
criterion, optimizer = nn.CrossEntropyLoss(), torch.optim.Adam(model.parameters(), lr=0.05)
for step in range(STEPS):
    words = Variable(torch.LongTensor(IDS[step % 6]))
    loss = criterion(model(words), torch.tensor([REVIEWS[step % 6][1]]).type(torch.LongTensor))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(loss.data.item())
