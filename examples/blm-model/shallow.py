from torch import nn


class Shallow(nn.Module):
    def __init__(self, width, sentences):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Flatten(),
            nn.Dropout(0.2),
            nn.Linear(sentences * width, 100),
            nn.ReLU(),
            nn.Linear(100, width),
        )

    def forward(self, context):  # [batch, sentences, width]
        return self.layers(context)  # [batch, width]
